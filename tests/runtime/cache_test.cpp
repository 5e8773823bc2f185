#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utime.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <set>
#include <thread>

#include "runtime/kernel_cache.h"
#include "tests/support/child.h"
#include "tests/support/graphs.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

namespace fs = std::filesystem;

/// Compiles and runs a program. Returns how many kernels it compiled, or -1 for a wrong answer.
int compilations(double factor = 3) {
  const auto filter = [factor](const Tensor& x) { return irfft(factor * rfft(x), 60); };
  const Tensor x = random_array(DType::float64, {6, 60}, 1);
  const auto program = compile(filter);
  return relative_error(program(x), factor * x) < 1e-14 ? program.report().kernels_compiled : -1;
}

TEST_CASE_FIXTURE(FreshCache, "a second process, in another folder, compiles nothing and gets the same bits (K2)") {
  const auto program = compile([](const Tensor& x) { return abs(fft(sin(x))); });
  const Tensor x = random_array(DType::float64, {30}, 1);
  const auto bits = [&] { return runtime::digest(fmt::to_string(fmt::join(elements(program(x)), " "))); };
  REQUIRE(finish(start([&] {
            fs::current_path(folder.path());
            write_text("bits", bits());
            return program.report().kernels_compiled;
          })) > 0);
  CHECK(bits() == read_text(folder / "bits"));
  CHECK(program.report().kernels_compiled == 0);
  CHECK(program.report().kernels_cached > 0);
  for (const Report::Phase& phase : program.report().phases) {
    CHECK(std::set<std::string>{"record", "look in the cache", "load"}.contains(phase.name));
  }
}

std::string key_of(const ir::Graph& graph, const CompileOptions& options, const codegen::llvm::Target& target,
                   std::string_view build) {
  return detail::cache_key(graph, options.fuse, *detail::cpu_backend(target, options), build);
}

TEST_CASE("whatever changes the code changes the key, and a moved line does not (K1, K3)") {
  const auto graph = [](double literal, const Tensor& input, Tensor (*callee)(const Operand&) = sin) {
    return Recording({input},
                     [&](const Leaves& in) {
                       return Leaves{scan(2, in[0], [&](const Tensor& x) { return callee(x) + literal; })};
                     })
        .graph;
  };
  const Tensor x = zeros({4});
  const auto& host = targets()[0];
  const codegen::llvm::Target with_fma(host.cpu, {"+avx2", "+fma"});
  const codegen::llvm::Target more_features(host.cpu, {"+avx2", "+fma", "+gfni"});
  const std::vector keys{key_of(graph(1, x), {}, with_fma, "build"),
                         key_of(graph(std::nextafter(1.0, 2.0), x), {}, with_fma, "build"),
                         key_of(graph(0.0, x), {}, with_fma, "build"),
                         key_of(graph(-0.0, x), {}, with_fma, "build"),
                         key_of(graph(1, x, cos), {}, with_fma, "build"),
                         key_of(graph(1, zeros({5})), {}, with_fma, "build"),
                         key_of(graph(1, zeros({4}, DType::float32)), {}, with_fma, "build"),
                         key_of(graph(1, x), {.fma = false}, with_fma, "build"),
                         key_of(graph(1, x), {.fuse = false}, with_fma, "build"),
                         key_of(graph(1, x), {}, more_features, "build"),
                         key_of(graph(1, x), {}, with_fma, "another build")};
  CHECK(std::set(keys.begin(), keys.end()).size() == keys.size());
  CHECK(mentions(host.fingerprint(), "LLVM 19."));
  CHECK(detail::build_id().size() == 64);

  ir::Graph moved = graph(1, x);
  for (ir::Node& node : moved.nodes) node.origin = {"elsewhere.cpp", 7};
  CHECK(key_of(moved, {.threads = 7}, with_fma, "build") == keys[0]);
}

TEST_CASE_FIXTURE(FreshCache, "a literal that differs by one bit is a miss") {
  CHECK(compilations(3) > 0);
  CHECK(compilations(3) == 0);
  CHECK(compilations(std::nextafter(3.0, 4.0)) > 0);
}

TEST_CASE_FIXTURE(FreshCache, "a damaged entry is noticed and rebuilt (K4)") {
  REQUIRE(compilations(5) > 0);
  const std::string another = read_text(runtime::KernelCache().files().at(0));
  clear_cache();
  REQUIRE(compilations() > 0);
  const fs::path entry = runtime::KernelCache().files().at(0);
  const std::string whole = read_text(entry);
  std::vector<std::string> damaged{"", whole.substr(0, whole.size() / 2), another};
  for (const std::size_t at : {std::size_t{3}, whole.size() / 3, whole.size() - 1})
    damaged.emplace_back(whole)[at] ^= 4;
  for (const std::string& bytes : damaged) {
    write_text(entry, bytes);
    CHECK(compilations() > 0);
    CHECK((read_text(entry) == whole));
  }
}

TEST_CASE_FIXTURE(FreshCache, "an entry that has the right checksum and makes no sense is an error with a way out") {
  REQUIRE(compilations() > 0);
  const runtime::KernelCache cache;
  cache.store(cache.files().at(0).stem().string(), "no program");
  CHECK(mentions(error_from([] { compilations(); }), "wholestep cache clear"));
}

TEST_CASE_FIXTURE(FreshCache, "processes that start together on an empty cache all succeed (K5)") {
  std::vector<pid_t> children(8);
  for (int i = 0; i < 8; ++i) children[i] = start([i] { return compilations(2 + i % 2) < 0 ? 1 : 0; });
  for (const pid_t child : children) CHECK(finish(child) == 0);
  CHECK(runtime::KernelCache().files().size() == 2);
  CHECK(compilations(2) == 0);
  CHECK(compilations(3) == 0);
}

TEST_CASE_FIXTURE(FreshCache, "threads that start together on an empty cache all succeed") {
  std::vector<std::future<int>> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, compilations, 2 + i % 2);
  for (std::future<int>& thread : threads) CHECK(thread.get() >= 0);
  CHECK(runtime::KernelCache().files().size() == 2);
  CHECK(compilations(2) == 0);
  CHECK(compilations(3) == 0);
}

TEST_CASE_FIXTURE(FreshCache,
                  "a process killed while it compiles, or while it writes an entry, leaves no obstacle (K6)") {
  const pid_t busy = start([] {
    for (int factor = 3;; ++factor) compilations(factor);
    return 0;
  });
  while (cache_info().entries == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  kill(busy, SIGKILL);
  CHECK(finish(busy) == -SIGKILL);
  CHECK(compilations(3) == 0);
  CHECK(compilations(4) >= 0);

  clear_cache();
  CHECK(finish(start([] {
          const rlimit no_core{0, 0};
          const rlimit small{1000, 1000};
          setrlimit(RLIMIT_CORE, &no_core);
          setrlimit(RLIMIT_FSIZE, &small);
          return compilations();
        })) == -SIGXFSZ);
  CHECK(cache_info().entries == 0);
  CHECK(compilations() > 0);
  CHECK(compilations() == 0);
}

TEST_CASE_FIXTURE(FreshCache, "a cache that cannot be used costs one warning (K7)") {
  const auto warnings = [&](const std::function<void()>& spoil) {
    CHECK(finish(start([&] {
            if (std::freopen((folder / "errors").c_str(), "w", stderr) == nullptr) return 2;
            spoil();
            const bool right = compilations(2) > 0 && compilations(3) > 0;
            return std::fflush(stderr) == 0 && right ? 0 : 1;
          })) == 0);
    return occurrences(read_text(folder / "errors"), "warning");
  };
  // A file in the way stops even the superuser.
  write_text(folder / "file", "");
  CHECK(warnings([&] { setenv("WHOLESTEP_CACHE_DIR", (folder / "file/cache").c_str(), 1); }) == 1);
  CHECK(warnings([] {
          for (const char* variable : {"WHOLESTEP_CACHE_DIR", "XDG_CACHE_HOME", "HOME"}) unsetenv(variable);
        }) == 1);
  CHECK(warnings([] {
          const rlimit full{1000, 1000};
          std::signal(SIGXFSZ, SIG_IGN);
          setrlimit(RLIMIT_FSIZE, &full);
        }) == 1);
  CHECK(runtime::KernelCache().files().empty());
  CHECK(warnings([&] {
          compilations(2);
          fs::remove_all(folder / "cache");
        }) == 0);
}

TEST_CASE_FIXTURE(FreshCache, "the cache keeps within its bound by deleting what was used longest ago") {
  CHECK(cache_info().most_bytes == 1 << 30);
  setenv("WHOLESTEP_CACHE_MIB", "1", 1);
  const runtime::KernelCache cache;
  unsetenv("WHOLESTEP_CACHE_MIB");
  const std::string content(100'000, 'c');
  const auto key = [](int number) { return runtime::digest(std::to_string(number)); };
  for (int number = 0; number < 9; ++number) {
    cache.store(key(number), content);
    const utimbuf long_ago{1000 + number, 1000 + number};
    REQUIRE(utime((folder / "cache" / (key(number) + ".kernels")).c_str(), &long_ago) == 0);
  }
  write_text(folder / "cache/thesis.tex", std::string(2 << 20, 't'));
  CHECK(cache.load(key(0)));
  for (int number = 9; number < 12; ++number) cache.store(key(number), content);
  for (int number = 0; number < 12; ++number) CHECK(cache.load(key(number)).has_value() == (number == 0 || number > 3));
  CHECK(exists(folder / "cache/thesis.tex"));

  const auto churn = [&](int first) {
    return start([&] {
      for (int number = first; number < first + 40; ++number) {
        cache.store(key(number), content);
        if (cache.load(key(number - 5)).value_or(content) != content) return 1;
      }
      return 0;
    });
  };
  for (const pid_t child : {churn(100), churn(110), churn(120)}) CHECK(finish(child) == 0);
  cache.store(key(0), content);
  CHECK(cache_info().bytes <= 1 << 20);
}

TEST_CASE_FIXTURE(FreshCache, "clearing the cache deletes only its own files") {
  REQUIRE(compilations() > 0);
  write_text(folder / "cache/thesis.tex", "years of work");
  CHECK(clear_cache().entries == 1);
  CHECK(cache_info().bytes == 0);
  CHECK(read_text(folder / "cache/thesis.tex") == "years of work");
}

TEST_CASE_FIXTURE(FreshCache, "a program that cannot be compiled fails in the same way every time (C8)") {
  const Tensor x = ones({1 << 20});
  Tensor result = 7.0;
  const auto too_large = [](const Tensor& v) { return expand_dims(v, 1) * v; };
  const auto mismatched = [](const Tensor& v) { return v + zeros({3}); };
  const auto errors_of = [&](const auto& function) {
    std::set<std::string> messages;
    const auto program = compile(function);
    for (int call = 0; call < 3; ++call) messages.insert(error_from([&] { result = program(x); }));
    REQUIRE(compilations() >= 0);
    messages.insert(error_from([&] { result = compile(function)(x); }));
    CHECK(messages.size() == 1);
    return *messages.begin();
  };
  CHECK(mentions(errors_of(too_large), "the program needs 8.8e+03 GB"));
  CHECK(mentions(errors_of(mismatched), "do not broadcast"));
  CHECK(result.item() == 7);
  CHECK(cache_info().entries == 1);
}

}  // namespace
}  // namespace wholestep::testing
