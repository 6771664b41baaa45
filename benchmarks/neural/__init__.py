"""The neural profile, beside transformers and FAISS."""
