"""The index folder: immutable Parquet files, and a catalog that names the live ones."""
