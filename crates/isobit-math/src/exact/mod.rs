//! Functions whose results are exact or correctly rounded.
