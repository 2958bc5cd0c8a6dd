//! Gives the library the name under which programs ask for it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libblas.so.3");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
