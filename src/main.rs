fn main() -> std::process::ExitCode {
    sz_mcp::cli::main()
}
