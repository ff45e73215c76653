"""The names of a store's files and folders."""

# The file that makes a folder a store, and gives its format's version.
MARKER = "beamlogs-store.json"
TABLES = ("hits", "events", "rejects")
# The folder of the digests of what `forget` has removed.
FORGOTTEN = "_forgotten"
LEDGERS, LOCK = "_ledger", "_ingest.lock"
