"""The store: three Delta tables, and the ledger of the logs that they hold."""
