//! Tiny arrays and single elements, which are computed at once and reach no plan.
