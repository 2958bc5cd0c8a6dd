//! Sine, cosine and tangent, of radians and of half turns.
