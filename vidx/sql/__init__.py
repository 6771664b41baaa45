"""The SQL that users write."""
