//! The code of every diagnostic, with what it means. docs/codes.md is generated from this list.

use std::cmp::Ordering;
use std::fmt;

use serde::{Serialize, Serializer};

macro_rules! codes {
    ($($topic:literal { $($variant:ident $name:literal $meaning:literal)* })*) => {
        /// What kind of thing a diagnostic reports. Programs match on its name, so a released name never changes.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Code {
            $($(#[doc = $meaning] $variant,)*)*
        }

        impl Code {
            /// Each topic with its codes, and each code with one sentence for users.
            pub const TOPICS: &[(&str, &[(Self, &str)])] = &[$(($topic, &[$((Self::$variant, $meaning)),*])),*];

            pub const NAMES: &[&str] = &[$($($name,)*)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                }
            }
        }
    };
}

codes! {
    "Any command" {
        ChangedMeanwhile "changed-meanwhile" "Another program changed a file while terret was running."
        Git "git" "A git command failed."
        GitLfs "git-lfs" "A file holds a Git LFS pointer in place of its content."
        Ignored "ignored" "Git ignores a source file or a generated one, so teammates do not get it."
        Internal "internal" "terret met a state that it does not expect; please report it."
        Io "io" "A file or folder cannot be read or written."
        Limit "limit" "A file, or a part of one, is larger than terret takes."
        NewerFormat "newer-format" "A newer terret wrote this file, in a format that this one cannot read."
        NoGit "no-git" "The `git` program cannot be started."
        NoHome "no-home" "There is no home folder, because `HOME` is not set."
        NoProject "no-project" "There is no terret project here, or no user scope yet."
        NotUtf8 "not-utf8" "A file that must be text is not UTF-8."
        Sparse "sparse-checkout" "A generated file lies outside this sparse checkout."
        UnknownClient "unknown-client" "No client or surface has this id."
        UnknownItem "unknown-item" "No item, or no file or key that terret writes, has this name."
        Unowned "unowned" "`CODEOWNERS` covers an item in one place, and not in a new one."
        Usage "usage" "The command line is wrong."
    }
    "Paths" {
        NestedRepository "nested-repository" "A path lies inside another git repository, to which terret never writes."
        NotAFolder "not-a-folder" "A file stands where a folder is needed."
        PathEscapes "path-escapes" "A path or link leaves the project, enters git's own folder, or runs in a circle."
        SpecialFile "special-file" "A socket, pipe or device stands where a file is expected."
    }
    "The source" {
        AlwaysOn "always-on" "A rule has no globs, so it is always on despite `alwaysApply: false`."
        DuplicateName "duplicate-name" "Two items would have the same name."
        FormatVersion "format-version" "The source is in a version of the format that this terret does not read."
        Frontmatter "frontmatter" "The block of keys at the top of a Markdown file cannot be read."
        InvalidName "invalid-name" "An item cannot have this name."
        InvalidValue "invalid-value" "A key has a value that it cannot take."
        MissingFolder "missing-folder" "The source names a folder that does not exist."
        MissingKey "missing-key" "A key that is required is not there."
        NearMiss "near-miss" "A key, a file's name or its frontmatter means nothing to terret, but is close to one that does."
        Placeholder "placeholder" "A `terret.` placeholder is unknown, or cannot be filled in."
        Requires "requires" "The project asks for another version of terret."
        Secret "secret" "Something that looks like a credential is written out."
        Section "section" "A section of text for some clients is not opened or closed properly."
        SkillName "skill-name" "A skill's `name` is not its folder's name, or not one that clients take."
        Skipped "skipped" "A file among the source is no item, so it is left out."
        UnknownKey "unknown-key" "A file has a key that it cannot take."
    }
    "Hooks, permissions and settings" {
        BadHook "bad-hook" "A hook's name or `hook.toml` is wrong."
        BadPermission "bad-permission" "A permission rule or a protected path cannot be read."
        BadSettings "bad-settings" "`settings.toml` is wrong."
        HookScript "hook-script" "A hook's command names a script that cannot be run."
        UnknownAgent "unknown-agent" "A guard names a subagent that the source does not have."
        UnknownTool "unknown-tool" "A permission rule, or a call to a knowledge base, names a tool that does not exist."
    }
    "Client data" {
        InvalidClient "invalid-client" "A client's data file is wrong."
        InvalidRun "invalid-run" "The record of a probe cannot be read."
        PersonalClient "personal-client" "The client is chosen in your personal layer, so it must be taken out there."
    }
    "Homes" {
        BadHome "bad-home" "A client's file that other clients have copies of is empty, or cannot be shared any more."
        Follower "follower" "A file says the same as an item's home, and is updated with it."
        Namesake "namesake" "A client has its own version of an item, and so gets no copy."
        NotShared "not-shared" "Something in a client's place stays that client's own."
        Stray "stray" "Something in a client's place reaches no other client, since `share_native` is not set."
        UnreadHome "unread-home" "A home is still there, but `clients`, `share_from` or `share_native` no longer has it read, or a new AGENTS.md lacks its text."
    }
    "Deliveries" {
        ByteOrderMark "byte-order-mark" "Clients read this file directly, and its byte-order mark may hide it."
        CapRaised "cap-raised" "terret raised a client's size limit, so that the text fits."
        Condition "condition" "A client holds to hooks or restrictions only under a condition."
        Duplicate "duplicate" "A client gets an item twice."
        Inactive "inactive" "An item is written, but the client waits for your trust or for a mode."
        Leak "leak" "A client gets an item that is not meant for it."
        Lost "lost" "A client gets an item without one of its parts."
        OverCap "over-cap" "A text is over a client's size limit."
        Paste "paste" "The client reads this from no file, so you must paste it into its settings."
        Shadowed "shadowed" "An item in your home folder and one in the project have the same name."
        Unsupported "unsupported" "A client cannot get this item."
        Widened "widened" "An item applies more widely, or allows more, in a client than the source says."
        Withheld "withheld" "A client does not get an item, for lack of consent, or because of `strict_tools` or your own `disable`."
    }
    "Writing and undoing" {
        Backup "backup" "What `undo` overwrote is kept in a backup."
        BadJournal "bad-journal" "The record of an earlier run is damaged."
        BadLedger "bad-ledger" "The ledger cannot be read."
        ChangedSince "changed-since" "A file has changed since the run that you want to undo."
        ConflictMarkers "conflict-markers" "A file of yours holds the markers of a merge conflict."
        Conflict "conflict" "A file was edited by hand or is not terret's, or two edits of it cannot be merged."
        Drift "drift" "A generated file does not match the source."
        Interrupted "interrupted" "A run failed, and its changes are not rolled back yet."
        OutputClash "output-clash" "Two outputs want the same path or key."
        Recovered "recovered" "An interrupted run was rolled back."
    }
    "JSON, TOML, YAML and blocks of text" {
        BrokenBlock "broken-block" "The markers of a terret block do not pair up."
        CannotEdit "cannot-edit" "A key cannot be changed without changing the rest of the file."
        DuplicateKey "duplicate-key" "A key is set twice."
        Syntax "syntax" "The file is not valid in its format."
        TooDeep "too-deep" "The values in a file are nested too deeply."
        TooLarge "too-large" "A file or page is over a size limit, or would be."
        WrongType "wrong-type" "A key holds another type of value than terret must write there."
    }
    "Importing and ejecting" {
        AlreadyInitialised "already-initialised" "The project uses terret already."
        DifferingCopies "differing-copies" "The clients' copies of one item differed."
        EditedOutput "edited-output" "Another tool's generated file had text that its source lacks; the text was kept."
        IgnoreShared "ignore-shared" "One client's ignore file now applies to every client."
        InferredClients "inferred-clients" "An item goes only to the clients that had a copy of it."
        Kept "kept" "`eject` left a file in place."
        ListFull "list-full" "Items are kept from a client, because they would crowd others out of its list."
        ListedCommands "listed-commands" "A model can still use these commands unasked where they become skills."
        Migrated "migrated" "Another tool's source was copied, and is no longer read."
        Moved "moved" "A text names a file that import has moved."
        NativeHook "native-hook" "A hook has no portable form, so it stays with its own client."
        NativePermissions "native-permissions" "Allow rules, and rules with no portable form, stay with their client."
        NeedsTerret "needs-terret" "Something stops working without terret."
        NotImported "not-imported" "Something was left where it is."
        PreloadedRules "preloaded-rules" "Before the import, a client loaded these rules whatever their globs."
        ReadmeAsRule "readme-as-rule" "Another tool sent a README to every client, so it is an always-on rule now."
        Renamed "renamed" "An item got a new name, since some clients could not tell it from another."
        ShellLauncher "shell-launcher" "A server now starts through `sh`, which fills in its variables."
        Unignored "unignored" "A file is source now, so git no longer ignores it."
    }
    "Inspecting" {
        BrokenReference "broken-reference" "A text or a manifest names a file that does not exist."
        Budget "budget" "The text that every request carries is over the project's budget."
        ClientVersion "client-version" "The installed client is a release that terret's facts do not cover."
        DanglingLink "dangling-link" "A symbolic link leads nowhere."
        DivergedCopies "diverged-copies" "Copies of one item differ."
        IgnoredKey "ignored-key" "A key has no effect in the client that reads it."
        InvisibleText "invisible-text" "A text has characters that the model reads and a person does not see."
        MissingProgram "missing-program" "A hook or a server runs a program that cannot be started."
        NotDelivered "not-delivered" "Some of your clients do not get this."
        PastedReadme "pasted-readme" "Instructions hold a whole README."
        Problem "problem" "Deliveries fall short of the source; `terret status` gives each cause."
        SkippedFile "skipped-file" "A client skips a file in a place where it looks."
        StalePath "stale-path" "Instructions name a path that git shows as deleted or renamed."
        StaleTarget "stale-target" "Instructions name a script or target that no `package.json`, Makefile or justfile has."
        TranscriptFormat "transcript-format" "A client's record of a conversation cannot be read."
        TransportMismatch "transport-mismatch" "One server name has two transports in different clients."
        UnmatchedGlob "unmatched-glob" "A rule's globs match no file."
        Unpinned "unpinned" "A server runs whichever release of a package is the newest."
        UnreadFile "unread-file" "A file lies where no client looks."
        UnsetVariable "unset-variable" "A variable that a server or hook needs is not set."
        Untrusted "untrusted" "A client does not load a file until you trust the folder."
        WideAllow "wide-allow" "An `allow` for one program lets the agent run any code."
    }
    "Verifying" {
        Cut "cut" "The real client gets only a part of an item."
        DoesNotStart "does-not-start" "The real client does not start in this project."
        LeftOut "left-out" "The scratch copy in which the clients run lacks something of the project."
        Missing "missing" "The real client never gets an item."
        NotChecked "not-checked" "A client could not be run, or an item could not be observed."
        NothingToVerify "nothing-to-verify" "The folder has no agent configuration."
        Refused "refused" "The real client refuses a harmless call, or a call was refused on purpose to test it."
        Unasked "unasked" "The real client gets a rule before any matching file is touched."
        Unenforced "unenforced" "The real client carries out a call that a rule denies."
    }
    "Packs" {
        NoConsent "no-consent" "You did not consent, so nothing changed."
        PackBase "pack-base" "The source is a knowledge base, not a pack."
        PackCache "pack-cache" "A cached repository cannot be used."
        PackClash "pack-clash" "Two packs have the same name, or the same item."
        PackCommitGone "pack-commit-gone" "The pack's repository no longer has the pinned commit."
        PackConfig "pack-config" "A `[packs]` table, or a pack's own configuration, is wrong."
        PackCycle "pack-cycle" "Packs need each other in a circle."
        PackEdited "pack-edited" "The project's copy of a pack's file was changed or removed."
        PackEmpty "pack-empty" "The source has nothing that terret can use."
        PackHash "pack-hash" "The pinned commit does not give the content that the lock records."
        PackItem "pack-item" "A pattern in `only` matches no item of the pack."
        PackKey "pack-key" "A signing key cannot be used."
        PackLeftOut "pack-left-out" "A part of a pack was not taken."
        PackLock "pack-lock" "`packs.lock` cannot be read or written."
        PackLockStale "pack-lock-stale" "`packs.lock` does not match the configuration."
        PackName "pack-name" "A pack cannot have this name."
        PackNotCached "pack-not-cached" "terret is offline, and the cache lacks the pack."
        PackPath "pack-path" "A folder of the pack is missing, or its paths cannot be stored on every system."
        PackPlugin "pack-plugin" "A plugin of a marketplace does not exist, or cannot be fetched."
        PackRef "pack-ref" "The repository has no such branch, tag or commit."
        PackRevision "pack-revision" "Users of the pack would refuse the revision that you are about to sign."
        PackRollback "pack-rollback" "The pack's revision is older than the one in use."
        PackSignature "pack-signature" "The pack's signature does not match its files or your keys."
        PackSource "pack-source" "The pack's `source` cannot be used."
        PackTagMoved "pack-tag-moved" "A tag now names another commit than the lock records."
        PackUnreachable "pack-unreachable" "The pack's repository cannot be fetched."
        PackUnsigned "pack-unsigned" "A key is pinned, but the pack is not signed."
        PackUntrusted "pack-untrusted" "Items of a pack are withheld until you consent."
        UnknownPack "unknown-pack" "No pack has this name."
    }
    "Plugins and servers" {
        Plugin "plugin" "A client gets an item otherwise through a plugin than in a project."
        PluginName "plugin-name" "The plugin is named after its folder."
        PluginOut "plugin-out" "The plugin's output needs a folder of its own."
        UnknownServer "unknown-server" "The source has no stdio server of this name."
    }
    "Bindings" {
        BindingMoved "binding-moved" "A bound folder is now a checkout of another repository."
        BindingVanished "binding-vanished" "A bound folder is gone."
        NoBinding "no-binding" "There is no such binding."
    }
    "Automatic sync" {
        AutoBusy "auto-busy" "git is in the middle of a merge, rebase or bisection."
        AutoGit "auto-git" "A git hook cannot be set, or another program shares it."
        AutoSession "auto-session" "A client runs no hook when a conversation starts, or the hook cannot be removed."
        AutoSwitch "auto-switch" "The record of what runs automatically cannot be read."
        AutoTimer "auto-timer" "A timer cannot be set."
        Watch "watch" "The files cannot be watched for changes."
    }
    "Knowledge bases: setup and git" {
        DuplicateBase "duplicate-base" "Two bases have the same name."
        Index "index" "The search index failed."
        IndexDamaged "index-damaged" "The search index is damaged."
        InvalidAuthor "invalid-author" "`TERRET_KB_AUTHOR` is not a name with an address."
        InvalidToml "invalid-toml" "A base's settings or tokens cannot be read."
        KbConfig "kb-config" "A `[kb]` table is wrong."
        NoBase "no-base" "No knowledge base belongs to this folder."
        NoRepository "no-repository" "The base is not in a git repository, so it can only be read."
        NotABase "not-a-base" "The folder or project has no knowledge base."
        NotPushed "not-pushed" "A write is committed here, but not yet pushed."
        NotReviewed "not-reviewed" "Writes wait on a branch for a pull request."
        RemoteBase "remote-base" "The command needs a clone of the base, which is on a server."
        RepositoryBusy "repository-busy" "The base's repository is locked, or in the middle of a git operation."
        UnknownBase "unknown-base" "No base has this name."
        Version "version" "A base's file is in a version that this terret does not read."
        WhichBase "which-base" "There are several bases, so you must name one."
    }
    "Knowledge bases: calls" {
        Ambiguous "ambiguous" "The text to replace occurs more than once."
        Exists "exists" "A page or file with this id exists already."
        InvalidArguments "invalid-arguments" "A tool was called with arguments that it does not take."
        InvalidId "invalid-id" "An id cannot name a concept."
        InvalidPath "invalid-path" "A path is not an artifact or asset of the base."
        InvalidToken "invalid-token" "The file of access tokens is wrong."
        Linked "linked" "Other pages link to the page that was to be deleted."
        Listen "listen" "The server cannot listen on this address."
        MalformedRequest "malformed-request" "A request is not a valid MCP message."
        Mcp "mcp" "The MCP server stopped."
        NoMatch "no-match" "The text to replace does not occur."
        NoSecrets "no-secrets" "The page refers to no secrets."
        NoSection "no-section" "The page has no such section."
        NoToken "no-token" "A remote base needs a token, and its variable is not set."
        NotAFile "not-a-file" "The path is not a regular file."
        NotFound "not-found" "There is no such page or file."
        PartlyRead "partly-read" "A write would replace text that the read left out."
        ReadOnly "read-only" "You may not write this in the base."
        Redacted "redacted" "A write would lose a credential that the read did not show."
        Remote "remote" "A remote base cannot be reached, or its answer cannot be used."
        Sops "sops" "`sops` cannot decrypt a secret."
        StaleHash "stale-hash" "The page has changed since it was read."
        Symlink "symlink" "A path in a base goes through a symbolic link."
    }
    "Knowledge bases: pages" {
        BrokenLink "broken-link" "A link leads to no page, or git checked a symbolic link out as text."
        InvalidField "invalid-field" "A key of a page has a value of the wrong shape."
        InvalidFrontmatter "invalid-frontmatter" "A page's frontmatter cannot be read."
        InvalidSecret "invalid-secret" "A page's reference to a secret is wrong."
        InvalidYaml "invalid-yaml" "A text is not a YAML mapping."
        MissingField "missing-field" "A page lacks a key that its type or folder requires."
        MissingType "missing-type" "A page has no `type`, so other OKF readers pass it over."
        OutsideLink "outside-link" "A link leaves the base."
        ReservedFile "reserved-file" "An `index.md` or `log.md` does not have the form that the format gives it."
        SameTitle "same-title" "Another concept has the same title."
        Stale "stale" "A concept is due to be checked again."
        Status "status" "A concept's `status` is unknown, or does not fit its other keys."
        TypeNotAllowed "type-not-allowed" "A folder does not take concepts of this type."
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// By name, so that moving a code to another topic reorders no report.
impl Ord for Code {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Code {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
