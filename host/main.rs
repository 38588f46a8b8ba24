// Columns are large and short-lived; the system allocator would map and unmap each one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    fieldlake::cli::main()
}
