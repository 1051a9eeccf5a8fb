//! The `lexsub` command.

/// Ranking makes thousands of small allocations per target, and is a tenth slower with glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    lexsub::main()
}
