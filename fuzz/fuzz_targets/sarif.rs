#![no_main]

use feedback_formats::Findings;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for root in [None, Some("/src/shop")] {
        let _ = Findings::read(file, root);
    }
});
