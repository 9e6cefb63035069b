-- A small file in each format, and what it holds.
return {
  {
    name = "pyperf",
    text = [[{"version": "1.0", "metadata": {"unit": "second"}, "benchmarks": [{"metadata": {"name": "a"},
      "runs": [{"warmups": [ [1, 9.0] ]}, {"warmups": [ [1, 9.0] ], "values": [1.0, 2.0]}, {"values": [6.0]}]}]}]],
    holds = { a = { wall_time = 3 } },
  },
  {
    name = "pytest-benchmark",
    text = [[{"machine_info": {}, "benchmarks": [
      {"name": "test_a", "fullname": "x.py::test_a", "stats": {"median": 2, "rounds": 3, "data": [1, 2, 9]}},
      {"name": "test_a", "fullname": "y.py::test_a", "stats": {"median": 0.5, "rounds": 3, "stddev": 0.1}}]}]],
    holds = { ["x.py::test_a"] = { wall_time = 2 }, ["y.py::test_a"] = { wall_time = 0.5 } },
  },
  {
    name = "asv",
    text = [[{"commit_hash": "abc", "date": 1700000000000, "version": 2, "result_columns": ["result", "params"],
      "results": {"m.time_a": [ [1.5, null, NaN], [ ["1", "2", "'x'"] ] ], "m.peakmem_b": [ [4096], [] ]}}]],
    holds = {
      ["m.time_a[param1=1]"] = { wall_time = 1.5 },
      ["m.time_a[param1=2]"] = "failed",
      ["m.time_a[param1=x]"] = "skipped",
      ["m.peakmem_b"] = { peak_memory = 4096 },
    },
  },
  {
    name = "google-benchmark",
    text = [[{"context": {}, "benchmarks": [
      {"name": "A", "run_name": "A", "run_type": "iteration", "real_time": 2, "time_unit": "us"},
      {"name": "A_mean", "run_name": "A", "run_type": "aggregate", "aggregate_name": "mean", "real_time": 9},
      {"name": "B", "run_type": "iteration", "error_occurred": true, "real_time": 0}]}]],
    holds = { A = { wall_time = 2e-6 }, B = "failed" },
  },
  {
    name = "go",
    text = "pkg: x\nBenchmarkA-2 \t 10\t 5.0 ns/op\t 16 B/op\npkg: y\nBenchmarkA-2 \t 10\t 7 ns/op\n--- FAIL: BenchmarkB\n",
    holds = {
      ["x.BenchmarkA-2"] = { wall_time = 5e-9, bytes_per_op = 16 },
      ["y.BenchmarkA-2"] = { wall_time = 7e-9 },
      ["y.BenchmarkB-2"] = "failed",
    },
  },
  {
    name = "hyperfine",
    text = [[{"results": [{"command": "a", "mean": 4, "times": [1, 2, 9], "exit_codes": [0, 0, 0]},
      {"command": "b", "mean": 1, "times": [1, 1], "exit_codes": [0, 2]}]}]],
    holds = { a = { wall_time = 2 }, b = "failed" },
  },
  {
    name = "jmh",
    text = [[ [{"benchmark": "p.A", "mode": "thrpt", "threads": 1, "params": {"n": "1"},
      "primaryMetric": {"score": 3, "scoreUnit": "ops/ms"}},
      {"benchmark": "p.A", "mode": "avgt", "threads": 1, "primaryMetric": {"score": 3, "scoreUnit": "us/op"}}] ]],
    holds = { ["p.A[mode=thrpt,n=1]"] = { throughput = 3000 }, ["p.A[mode=avgt]"] = { wall_time = 3e-6 } },
  },
  {
    name = "libtest",
    text = "running 3 tests\ntest a ... bench:       1,234 ns/iter (+/- 5)\ntest b ... FAILED\ntest c ... ignored\n",
    holds = { a = { wall_time = 1.234e-6 }, b = "failed" },
  },
  {
    name = "criterion",
    text = "a                       time:   [1.0 µs 1.5 µs 2.0 µs]\n      change: [-1% +1% +2%]\nvery/long\n         time:   [1 ms 2 ms 3 ms]\n",
    holds = { a = { wall_time = 1.5e-6 }, ["very/long"] = { wall_time = 0.002 } },
  },
  {
    name = "catch2",
    text = [[
benchmark name      samples       iterations    est run time
--------------------------------------------------------------
sum                     100              208       7.1968 ms
                     344 us           341 us          349 us
                      19 us            11 us           29 us
]],
    holds = { sum = { wall_time = 344e-6 } },
  },
  {
    name = "benchmarkdotnet",
    text = [[{"HostEnvironmentInfo": {}, "Benchmarks": [
      {"Namespace": null, "Type": "T", "Method": "A", "Parameters": "N=1", "Statistics": {"Mean": 20}},
      {"Type": "T", "Method": "B", "Statistics": null}]}]],
    holds = { ["T.A(N=1)"] = { wall_time = 2e-8 }, ["T.B"] = "failed" },
  },
  {
    name = "bencher",
    text = '{"a": {"latency": {"value": 88.0, "lower_value": 87}, "throughput": {"value": 5}}}\n',
    holds = { a = { latency = 88e-9, throughput = 5 } },
  },
  {
    name = "github-action-benchmark",
    text = [[window.BENCHMARK_DATA = {"lastUpdate": 1, "entries": {"suite": [{"tool": "cargo", "date": 1700000000000,
      "commit": {"id": "abc", "message": "m"}, "benches": [{"name": "a", "value": 3, "unit": "ns/iter"}]}]}}]],
    holds = { a = { value = 3e-9 } },
  },
  {
    name = "memray",
    text = '{"total_bytes_allocated": 900, "total_num_allocations": 3, "metadata": {"peak_memory": 500}}',
    holds = { input = { peak_memory = 500, total_bytes_allocated = 900, allocations = 3 } },
  },
  {
    name = "callgrind",
    text = "# callgrind format\ncmd: true\nevents: Ir Dr\nsummary: 1200 30\nfn=main\n1 1200 30\ntotals: 1200 30\n",
    holds = { input = { instructions = 1200, Dr = 30 } },
  },
  {
    name = "perf-stat",
    text = "0.50,msec,task-clock,500000,100.00,0.4,CPUs utilized\n<not supported>,,cycles,0,100.00,,\n",
    holds = { input = { cpu_time = 0.0005 } },
  },
  {
    name = "fio",
    text = '{"fio version": "fio-3", "jobs": [{"jobname": "j", "read": {"io_bytes": 8, "bw_bytes": 4, "iops": 2}, "write": {"io_bytes": 0}}]}',
    holds = { j = { read_bandwidth = 4, read_iops = 2 } },
  },
  {
    name = "ray",
    text = '{"perf_metrics": [\n{"perf_metric_name": "m", "perf_metric_value": 2.5, "perf_metric_type": "LATENCY"}]}',
    holds = { input = { m = 2.5 } },
  },
  {
    name = "pystats",
    text = "opcode[CALL].execution_count : 10\n    opcode[CALL].specialization.hit : 30\nopcode[NOP].execution_count : 50\n",
    holds = {
      pystats = {
        ["opcode[CALL].execution_count"] = 10,
        ["opcode[CALL].specialization.hit"] = 30,
        ["opcode[NOP].execution_count"] = 50,
        ["opcode[CALL].hit_rate"] = 0.75,
        ["opcode[CALL].miss_rate"] = 0,
        ["opcode[CALL].deopt_rate"] = 0,
        specialized_rate = 0.5,
      },
    },
  },
  {
    name = "hyperfine",
    text = [[{"schema_version": 2, "primary_metric": "time_wall_clock", "results": [{"command": "./a", "name": "a",
      "measurements": [{"time_wall_clock": {"value": 2, "unit": "second"}, "exit_code": 0,
        "memory_peak_resident": {"value": 4096, "unit": "byte"}}]}]}]],
    holds = { a = { wall_time = 2, peak_rss = 4096 } },
  },
  {
    name = "bencher",
    text = [[{"a": [{"parameters": {"n": 1}, "measures": {"latency": {"value": 5, "p99": 9}}},
      {"parameters": {"n": 2}, "measures": {"latency": {"typical": 7}}}]}]],
    holds = { ["a[n=1]"] = { latency = 5e-9 }, ["a[n=2]"] = { latency = 7e-9 } },
  },
  {
    name = "google-benchmark",
    text = [[
Benchmark                 Time             CPU   Iterations UserCounters...
---------------------------------------------------------------------------
Fill<int, 2>/8         12.5 us         12.0 us        56000 bytes_per_second=2G/s hits=1.5k
Fill<int, 2>/8_mean    99.0 us         99.0 us            3
Fill_BigO              0.45 N          0.45 N
Broken        ERROR OCCURRED: 'no disk'
]],
    holds = {
      ["Fill<int, 2>/8"] = { wall_time = 12.5e-6, cpu_time = 12e-6, bytes_per_second = 2 << 30, hits = 1500 },
      Broken = "failed",
    },
  },
  {
    name = "google-benchmark",
    text = [[
Running ./b
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message
"A/1,2",100,3,2,ms,,50,,,
"B",,,,,,,,true,"no disk"
]],
    holds = { ["A/1,2"] = { wall_time = 0.003, cpu_time = 0.002, items_per_second = 50 }, B = "failed" },
  },
  {
    name = "libtest",
    text = "test a ... bench:  1,720 cycles/iter (+/- 9)\n",
    holds = { a = { cycles = 1720 } },
  },
  {
    name = "criterion",
    text = "a    time:   [1.0 Kcycles 1.5 Kcycles 2.0 Kcycles]\n",
    holds = { a = { cycles = 1500 } },
  },
  {
    name = "divan",
    text = [[
codec            fastest  │ slowest │ median  │ mean    │ samples │ iters
├─ later         (ignored) │        │         │         │         │
├─ inner                  │         │         │         │         │
│  ╰─ fill                │         │         │         │         │
│     ╰─ 16 x    1.1 µs   │ 9 µs    │ 1.5 µs  │ 2 µs    │ 100     │ 400
│                3 GB/s   │ 1 GB/s  │ 2 GB/s  │ 2 GB/s  │         │
│                alloc:   │         │         │         │         │
│                  1      │ 3       │ 2       │ 2       │         │
│                  8 B    │ 24 B    │ 16 B    │ 16 B    │         │
│                dealloc: │         │         │         │         │
│                  9      │ 9       │ 9       │ 9       │         │
├─ fill          1 ms     │ 3 ms    │ 2 ms    │ 2 ms    │ 100     │ 100
╰─ broken        thread 'main' panicked at benches/codec.rs:9:5:
]],
    holds = {
      ["inner::fill::16 x"] = { wall_time = 1.5e-6, bandwidth = 2e9, allocations_per_op = 2, bytes_per_op = 16 },
      fill = { wall_time = 0.002 },
      broken = "failed",
    },
  },
  {
    name = "iai-callgrind",
    text = [[
k::group::parse short:setup(1,
2)
  ======= CALLGRIND ======
  Instructions:       1734|1650     (+5.09090%) [+1.04844x]
  Total read+write:   2362|N/A      (*********)
  ======= DHAT ===========
  Total bytes:          64|N/A      (*********)
k::group::plain
  Instructions:         12|N/A      (*********)
]],
    holds = {
      ["k::group::parse short"] = { instructions = 1734, total_read_write = 2362, total_bytes = 64 },
      ["k::group::plain"] = { instructions = 12 },
    },
  },
  {
    name = "benchmark-js",
    text = "a x 2 x 1,204.50 ops/sec ±2.10% (61 runs sampled)\nFastest is a\n",
    holds = { ["a x 2"] = { throughput = 1204.5 } },
  },
  {
    name = "vitest",
    text = [[{"files": [{"filepath": "/w/a.bench.js", "groups": [{"fullName": "a.bench.js > g",
      "benchmarks": [{"name": "b", "mean": 0.25, "sem": 0.01}, {"name": "c"}]}]}]}]],
    holds = { ["a.bench.js > g > b"] = { wall_time = 0.00025 }, ["a.bench.js > g > c"] = "failed" },
  },
  {
    name = "vitest",
    text = [[{"testResults": [{"name": "/w/a.bench.js", "assertionResults": [
      {"ancestorTitles": ["g"], "title": "t", "status": "passed", "benchmarks": [{"tasks": [{"name": "b", "latency": {"mean": 2}}]}]},
      {"ancestorTitles": [], "title": "u", "status": "failed", "failureMessages": ["no disk"], "benchmarks": []}]}]}]],
    holds = { ["a.bench.js > g > t > b"] = { wall_time = 0.002 }, ["a.bench.js > u"] = "failed" },
  },
  {
    name = "github-action-benchmark",
    text = '[{"name": "a", "unit": " ms ", "value": "12.5"}]',
    holds = { a = { value = 0.0125 } },
  },
  {
    name = "callgrind",
    text = "# callgrind format\ncmd: true\nevents: Ir\nsummary: 0\nfn=main\n1 1200\ntotals: 1200\n",
    holds = { input = { instructions = 1200 } },
  },
  {
    name = "fio",
    text = '{"fio version": "fio-3", "jobs": [{"jobname": "j", "mixed": {"io_bytes": 8, "bw_bytes": 4, "iops": 2}}]}',
    holds = { j = { mixed_bandwidth = 4, mixed_iops = 2 } },
  },
  {
    name = "hyperfine",
    text = 'command,mean,stddev,median,user,system,min,max,parameter_n\n"sort a,b",0.3,0.01,0.25,0.2,0.1,0.2,0.4,8\n',
    holds = { ["sort a,b[n=8]"] = { wall_time = 0.25, user_time = 0.2, system_time = 0.1 } },
  },
  {
    name = "cargo-criterion",
    text = [[
{"reason":"compiler-artifact","package_id":"a"}
{"reason":"benchmark-complete","id":"g/a","iteration_count":[10,20],"measured_values":[3000.0,5000.0],"unit":"ns","typical":{"estimate":260.0}}
{"reason":"group-complete","group_name":"g","benchmarks":["g/a"]}
]],
    holds = { ["g/a"] = { wall_time = 260e-9 } },
  },
  {
    name = "wrk",
    text = [[
Running 10s test @ http://127.0.0.1:8080/items
    Latency     3.31ms  812.40us   1.50m   81.20%
     50%  820.00us
     99%    6.02ms
  900 requests in 10.00s, 31.25MB read
  Socket errors: connect 0, read 100, write 0, timeout 0
  Non-2xx or 3xx responses: 150
Requests/sec:     90.00
]],
    holds = {
      input = {
        throughput = 75,
        error_rate = 0.25,
        latency_p50 = 0.00082,
        latency_p99 = 0.00602,
        latency_max = 90,
        latency_mean = 0.00331,
      },
    },
  },
  {
    name = "k6",
    text = [[{"metrics": {"http_req_duration": {"avg": 20, "med": 18.5, "max": 88, "p(90)": 30},
      "http_reqs": {"count": 400, "rate": 40}, "http_req_failed": {"passes": 100, "fails": 300, "value": 0.25}}}]],
    holds = {
      input = { throughput = 30, error_rate = 0.25, latency_p50 = 0.0185, latency_p90 = 0.03, latency_max = 0.088 },
    },
  },
  {
    name = "hey",
    text = [[
Summary:
  Slowest:	12.5 ms
  Requests/sec:	40.0000

Response time histogram:
  0.001 [1]	|

Response time distribution:
  50.00% in 0.0020 secs
  0% in 0.0000 secs

Status code distribution:
  [200]	300 responses
  [503]	60 responses

Error distribution:
  [40]	Get "http://127.0.0.1:1/": connection refused
  [9] aborted due to deadline
]],
    holds = { input = { throughput = 30, error_rate = 0.25, latency_p50 = 0.002, latency_max = 0.0125 } },
  },
  {
    name = "oha",
    text = [[{"summary": {"slowest": 0.5, "requestsPerSec": 40}, "latencyPercentiles": {"p50": 0.1, "p99.9": 0.4},
      "statusCodeDistribution": {"200": 300, "500": 50}, "errorDistribution": {"timeout": 50, "aborted due to deadline": 9}}]],
    holds = {
      input = { throughput = 30, error_rate = 0.25, latency_p50 = 0.1, ["latency_p99.9"] = 0.4, latency_max = 0.5 },
    },
  },
  { name = "csv", text = "case,metric,value,unit\na,t,1,ms\na,t,3,ms\n", holds = { a = { t = 0.002 } } },
}
