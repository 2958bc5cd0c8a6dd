//! Gives the library the name under which programs ask for it.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libblas.so.3"),
        Ok("macos") => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libisobit_blas.dylib")
        }
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
