//! The operators of neural networks' layers.

pub mod attention;
pub mod convolutions;
pub mod detection;
pub mod fused;
pub mod normalisations;
pub mod packed;
pub mod pooling;
pub mod quantised;
pub mod recurrent;
pub mod requantised;
pub mod resizing;
mod sliding;
