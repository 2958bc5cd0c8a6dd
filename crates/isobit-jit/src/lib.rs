//! The code generator. In: a program of primitives. Out: machine code that runs it.
