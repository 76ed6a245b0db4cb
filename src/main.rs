// On Linux this replaces C's malloc too, which librdkafka calls for every record.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    kafkatest::cli::main()
}
