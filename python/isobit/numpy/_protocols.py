"""How NumPy's own functions come to this namespace when they are called on its arrays."""
