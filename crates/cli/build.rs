//! Links a release for Linux by `order.ld`, which `cargo xtask order` writes and explains.

fn main() {
    let value = |name| std::env::var(name).unwrap_or_default();
    // mold and gold cannot read such a script.
    let has_own_linker = value("CARGO_ENCODED_RUSTFLAGS").contains("link")
        || !value("RUSTC_LINKER").is_empty()
        || !value("MOLD_PATH").is_empty();
    println!("cargo::rerun-if-changed=order.ld");
    println!("cargo::rerun-if-env-changed=MOLD_PATH");
    if value("TARGET") == "x86_64-unknown-linux-gnu"
        && value("PROFILE") == "release"
        && !has_own_linker
    {
        println!("cargo::rustc-link-arg-bins=-T{}/order.ld", value("CARGO_MANIFEST_DIR"));
    }
}
