"""SQL conditions and expressions, as Polars expressions."""
