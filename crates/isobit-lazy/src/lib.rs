//! Arrays that record their operations, and run them fused when a value is needed.
