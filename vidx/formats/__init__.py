"""Readers and writers of NIST's and PASCAL's files. They know nothing of the store."""
