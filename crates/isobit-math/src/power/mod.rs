//! Powers and roots.
