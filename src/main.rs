#[global_allocator]
static ALLOCATOR: sz_mcp::sandbox::Allocator = sz_mcp::sandbox::Allocator;

fn main() -> std::process::ExitCode {
    sz_mcp::cli::main()
}
