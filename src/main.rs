/// Quicker than glibc's allocator on short runs. glibc's also places TLS buffers a few bytes apart in their pages,
/// where AMD processors copy twenty times slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sz_mcp::cli::main()
}
