//! Gives the command's main thread on Windows the 8 MB of stack that it has elsewhere.

fn main() {
    const BYTES: u32 = 8 << 20;
    let setting = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).ok();
    match (setting("OS").as_deref(), setting("ENV").as_deref()) {
        (Some("windows"), Some("msvc")) => println!("cargo::rustc-link-arg-bins=/STACK:{BYTES}"),
        (Some("windows"), _) => println!("cargo::rustc-link-arg-bins=-Wl,--stack,{BYTES}"),
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
