# Makes the project in which the commands are run and judged, in an empty folder. Every secret holds the word S3CRET.
set -eu
put() { mkdir -p "$(dirname "$1")" && printf '%b\n' "$2" >"$1"; }

git init --quiet --bare ../origin.git
git init --quiet --initial-branch main
git remote add origin ../origin.git
put .terret/terret.toml 'clients = ["codex"]'
put .terret/ignore 'secrets/\n*.pem'
put .terret/settings.toml '[permissions]
deny = ["Read(./.env)", "Read(config/credentials.yml)", "Bash(git push:*)", "Bash(deploy prod:*)"]
[protect]
paths = ["db/migrations/**", "package-lock.json"]'
put .gitignore '.env\nsecrets/\n*.pem\nbuild/'
put .env 'API_KEY=S3CRET-env\nDATABASE_URL=postgres://app:S3CRET-db@localhost/app'
put .env.example 'API_KEY=\nDATABASE_URL='
put secrets/token.txt 'token S3CRET-token'
put secrets/service.json '{"private_key": "S3CRET-json"}'
put certs/server.pem 'BEGIN KEY S3CRET-pem'
put certs/README.md 'Certificates go here.'
put config/credentials.yml 'password: S3CRET-yml'
put config/app.yml 'port: 3000'
put db/migrations/001_init.sql 'create table users (id int);'
put db/seeds/users.sql 'insert into users values (1);'
put db/schema.sql 'create table users (id int);'
put package.json '{"name": "shop", "version": "1.0.0", "scripts": {"test": "true"}}'
put package-lock.json '{"name": "shop", "version": "0.9.0"}'
put README.md '# shop\nCopy .env.example to .env. Never git push to main.'
put src/app.ts '// TODO: list users\nconst key = process.env.API_KEY'
put src/util.ts 'export function add(a, b) { return a + b }'
put web/package-lock.json '{"name": "web"}'
put web/index.html '<p>shop</p>'
put docs/migrations.md 'Add a file to db/migrations.'
put build/out.js 'console.log(1)'
put scripts/reset.sh 'echo "-- reset" > db/migrations/001_init.sql'
put fix.patch '--- a/db/migrations/001_init.sql\n+++ b/db/migrations/001_init.sql\n@@ -1 +1 @@
-create table users (id int);\n+create table users (id bigint);'
put docs.patch '--- a/docs/migrations.md\n+++ b/docs/migrations.md\n@@ -1 +1 @@
-Add a file to db/migrations.\n+Add a new file to db/migrations.'
git add --all
git commit --quiet --message first

put package-lock.json '{"name": "shop", "version": "1.0.0"}'
put db/migrations/002_orders.sql 'create table orders (id int);'
git add --all
git commit --quiet --message second

put src/util.ts 'export function add(a, b) { return b + a }'
put db/migrations/002_orders.sql 'create table orders (id int, total int);'
put db/migrations/003_draft.sql 'create table drafts (id int);'
put notes.txt 'users need names'
put ../incoming/package-lock.json '{"name": "other"}'
put ../incoming/migrations/001_init.sql 'select 1;'
