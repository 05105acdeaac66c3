# The importers' seeds come from the writers that the end-to-end tests use.
run-fuzzer-import: $(BUILD)/tests/fuzz/import_fuzzer $(BUILD)/tests/tools/encode_pt
	@mkdir -p $(BUILD)/corpus/import
	FTR_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) tests/fuzz/import_seeds.py $(BUILD)/corpus/import
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=256 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(BUILD)/import- $(BUILD)/corpus/import
