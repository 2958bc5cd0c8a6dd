//! What generated code does to the process's memory. It has a process of its own, since it counts
//! mappings and refuses new ones.
#![cfg(target_os = "linux")]

use isobit::{Compile, Device, Kernel, Options};

/// The bytes of executable memory that no file stands behind. None of it may be writable.
fn generated_bytes() -> u64 {
    let bytes = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        assert!(!fields[1].contains("wx"), "{line}");
        let (start, end) = fields[0].split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        if fields[1].contains('x') && fields.len() == 5 { end - start } else { 0 }
    };
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().map(bytes).sum()
}

/// A kernel that has run on so many elements, and has given the right ones.
fn used(compile: Compile, count: usize) -> Kernel {
    let options = Options { device: Device::cpu().with_compile(compile), relaxed: false };
    let kernel = Kernel::unconfigured(&"x * 3 + 1".parse().unwrap(), &["x"], &options);
    let x: Vec<_> = (0..count).map(|i| i as f32).collect();
    let y = kernel.evaluate(&[x.as_slice().into()]).unwrap()[0].to_vec::<f32>().unwrap();
    assert!(x.iter().zip(y).all(|(x, y)| x * 3.0 + 1.0 == y));
    kernel
}

#[test]
fn code_is_made_when_it_pays_shared_freed_and_done_without() {
    let before = generated_bytes();
    let small = used(Compile::WhenItPays, 100);
    let interpreted = used(Compile::Never, 1 << 21);
    assert_eq!(generated_bytes(), before);

    let large = used(Compile::WhenItPays, 1 << 21);
    let with_one = generated_bytes();
    assert_eq!(with_one > before, isobit_cpu::Cpu::new(isobit::Isa::best()).target().is_some());
    let other_size = used(Compile::Always, 77);
    assert_eq!(generated_bytes(), with_one);
    drop((small, interpreted, large, other_size));
    assert_eq!(generated_bytes(), before);

    isobit_cpu::refuse_executable_memory(true);
    let _refused = used(Compile::Always, 1000);
    assert_eq!(generated_bytes(), before);
}
