//! The `lexsub` command.

fn main() -> std::process::ExitCode {
    lexsub::main()
}
