#!/bin/sh
# The call comes on stdin as JSON, in the same form from every client.
# Exit 0 lets it pass. Exit 2 refuses it, and stderr tells the model why.
if grep -q '"command": *"git push --force'; then
  echo "Do not force-push. Add a commit instead." >&2
  exit 2
fi
