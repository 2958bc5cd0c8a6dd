"""One module for each family of isobit-math, each with `definitions()`."""
