#include <doctest/doctest.h>
#include <fmt/core.h>
#include <wholestep/exported.h>

#include <cstdlib>

#include "bench/drift_waves.h"
#include "frontends/exported/format.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

namespace fs = std::filesystem;
using Model = bench::DriftWaves;

template <class Tree>
std::vector<Array> arrays_of(const Tree& tree) {
  std::vector<Array> arrays;
  for (const Tensor& leaf : detail::flatten(tree)) arrays.push_back(leaf.array());
  return arrays;
}

/// Its grid's wavenumbers are captured.
struct Rollout {
  Model model{SpectralGrid({24, 20}, {20.0, 16.0})};
  Model::State fields{random_array(DType::float64, {24, 20}, 1), random_array(DType::float64, {24, 20}, 2)};

  Model::State operator()(const Model::State& start, const Tensor& steps) const {
    return model.to_real(model.advance(model.to_spectral(start), {}, 0.02, steps));
  }
  [[nodiscard]] auto gradient() const {
    return value_and_grad(
        [this](const Model::State& start, const Tensor& steps) { return sum(square((*this)(start, steps).density)); });
  }
  [[nodiscard]] std::vector<Array> arguments(int steps) const { return arrays_of(std::pair{fields, Tensor(steps)}); }
};

void save_scaling(const fs::path& file, double factor, const CompileOptions& options = {}) {
  compile([&](const Tensor& x) { return factor * x; }, options).save(file, {{"x"}, {"y"}}, zeros({3}));
}

std::string refusal(const fs::path& file) {
  try {
    const ExportedProgram program(file);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no refusal";
}

struct Outcome {
  bool succeeded;
  std::string output;
};

Outcome shell(std::string_view command) {
  const ScratchFolder folder;
  const int status = std::system(fmt::format("{} > '{}' 2>&1", command, (folder / "out").string()).c_str());
  return {status == 0, read_text(folder / "out")};
}

TEST_CASE("an export keeps its library calls") {
  const ScratchFolder folder;
  const auto program = compile([](const Tensor& a) { return eigh(matmul(matrix_transpose(a), a)).values; });
  const Array a = random_array(DType::float64, {140, 130}, 1);
  program.save(folder / "values.wsx", {}, a);
  CHECK(ExportedProgram(folder / "values.wsx")({a}).at(0) == program(a).array());
}

TEST_CASE("an exported rollout gives the bits of the JIT, for any number of steps and threads") {
  const ScratchFolder folder;
  const Rollout rollout;
  const auto program = compile(rollout);
  program.save(folder / "a", {{"zeta", "n", "steps"}, {"zeta", "n"}}, rollout.fields, 1);
  for (const int threads : {1, 3}) {
    const ExportedProgram exported(folder / "a", {.threads = threads});
    for (const int steps : {0, 7})
      CHECK(exported(rollout.arguments(steps)) == arrays_of(program(rollout.fields, steps)));
  }
  const ExportedProgram exported(folder / "a");
  CHECK(exported.target().device == "cpu");
  REQUIRE(exported.arguments().size() == 3);
  CHECK(exported.arguments()[2].name == "steps");
  CHECK(exported.arguments()[2].dtype == DType::int64);
  CHECK(exported.results().at(1).shape == Shape{24, 20});
}

TEST_CASE("an exported gradient gives the bits of the JIT, for any budget") {
  const ScratchFolder folder;
  const Rollout rollout;
  const auto program = compile(rollout.gradient());
  const std::vector<Array> expected = arrays_of(program(rollout.fields, 12));
  program.save(folder / "a", {}, rollout.fields, 1);
  for (const std::int64_t budget : {std::int64_t{0}, 3 * program.report().reversals.at(0).step_bytes})
    CHECK(ExportedProgram(folder / "a", {.checkpoint_bytes = budget})(rollout.arguments(12)) == expected);
  CHECK_THROWS_AS(ExportedProgram(folder / "a", {.checkpoint_bytes = 1}), InputError);
}

TEST_CASE("elementary functions, branches and loops are exported for every level that this processor has") {
  const ScratchFolder folder;
  const auto function = [](const Tensor& x) {
    const Tensor grown = while_loop([](const Tensor& y) { return sum(y) < 500; },
                                    [](const Tensor& y) { return 1.5 * y + floor(y); }, exp(x));
    return cond(max(x) > 0, [&] { return sin(grown); }, [&] { return -grown; });
  };
  const Array x = random_array(DType::float64, {37}, 3);
  for (const char* level : {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"}) {
    const auto program = compile(function, {.architecture = level});
    program.save(folder / level, {}, x);
    const bool is_baseline = std::string_view(level) == "x86-64";
    if (!is_baseline && mentions(refusal(folder / level), "this processor lacks")) continue;
    CHECK(ExportedProgram(folder / level)({x}) == arrays_of(program(x)));
  }
}

TEST_CASE("a program that computes nothing is exported") {
  const ScratchFolder folder;
  compile([](const Tensor& x) { return x; }).save(folder / "a", {}, zeros({0}));
  CHECK(ExportedProgram(folder / "a")({vector_of({})}).at(0).shape() == Shape{0});
}

TEST_CASE("exports that are open together, or one after another, keep their own code") {
  const ScratchFolder folder;
  for (const int factor : {2, 3, 4}) save_scaling(folder / std::to_string(factor), factor);
  const Array x = vector_of({1, 2, 3});
  const ExportedProgram twice(folder / "2");
  CHECK(ExportedProgram(folder / "3")({x}).at(0) == vector_of({3, 6, 9}));
  CHECK(ExportedProgram(folder / "4")({x}).at(0) == vector_of({4, 8, 12}));
  CHECK(twice({x}).at(0) == vector_of({2, 4, 6}));
}

TEST_CASE("names have defaults, and bad names or paths leave no file") {
  const ScratchFolder folder;
  const auto program = compile([](const Tensor& a, const Tensor& b) { return a + b; });
  const auto error = [&](const fs::path& file, const ExportNames& names) {
    return error_from([&] { program.save(file, names, 1.0, 2.0); });
  };
  CHECK(mentions(error(folder / "a", {{"a"}}), "needs 2 argument names"));
  CHECK(mentions(error(folder / "a", {{}, {"a", "b"}}), "needs 1 result names"));
  CHECK(mentions(error(folder / "a", {{"a", "a"}}), "'a' is repeated"));
  CHECK(mentions(error(folder / "missing/a", {}), "cannot write"));
  CHECK(fs::is_empty(folder.path()));

  program.save(folder / "a", {}, 1.0, 2.0);
  const ExportedProgram exported(folder / "a");
  CHECK(exported.arguments().at(1).name == "argument_1");
  CHECK(exported.results().at(0).name == "result_0");
}

TEST_CASE("without a linker, saving says so") {
  const ScratchFolder folder;
  const char* found = std::getenv("PATH");
  const std::string path = found != nullptr ? found : "";
  setenv("PATH", folder.path().c_str(), 1);
  CHECK(mentions(error_from([&] { save_scaling(folder / "a", 2); }), "needs a linker"));
  setenv("PATH", path.c_str(), 1);
}

TEST_CASE("arguments are checked for count, type and shape") {
  const ScratchFolder folder;
  save_scaling(folder / "a", 2);
  const ExportedProgram program(folder / "a");
  const auto error = [&](const std::vector<Array>& arguments) { return error_from([&] { (void)program(arguments); }); };
  CHECK(error({}) == "the program takes 1 arguments (x), not 0");
  CHECK(error({Array(DType::float32, {3})}) == "the argument 'x' must be float64[3], not float32[3]");
  CHECK(error({Array(DType::float64, {4})}) == "the argument 'x' must be float64[3], not float64[4]");
}

TEST_CASE("a file that is cut short, changed, foreign or of a later format is refused") {
  const ScratchFolder folder;
  save_scaling(folder / "good", 2);
  const std::string good = read_text(folder / "good");
  const auto refusal_of = [&](std::string_view bytes) {
    write_text(folder / "bad", bytes);
    return refusal(folder / "bad");
  };
  for (std::size_t i = 0; i < good.size(); i += i < 100 ? 1 : 97) {
    std::string changed = good;
    changed[i] ^= 1;
    CHECK(mentions(refusal_of(changed), "cannot open"));
    CHECK(mentions(refusal_of(good.substr(0, i)), "cannot open"));
  }
  CHECK(mentions(refusal_of(good.substr(0, good.size() - 1)), "damaged or cut short"));
  CHECK(mentions(refusal_of(good + "\n"), "damaged or cut short"));
  CHECK(mentions(refusal_of("[model]\nkind = 'hasegawa-wakatani'\n"), "not a wholestep export"));
  CHECK(mentions(refusal_of("wholestep export 3\nanything"), "format 3"));
  CHECK(mentions(refusal(folder / "missing"), "No such file"));
  CHECK(mentions(refusal(folder.path()), "directory"));
}

TEST_CASE("a description that has the right checksum and makes no sense is refused") {
  const std::string good = exported::encode(exported::read_file(FORMAT_1 ".wsx"));
  const auto error_after = [&](std::string_view old_text, const std::string& new_text) {
    const std::string changed = std::string(good).replace(good.find(old_text), old_text.size(), new_text);
    return error_from([&] { std::ignore = exported::decode(changed); });
  };
  CHECK(mentions(error_after(R"("capability":0)", R"("capability":1e99)"), "not a whole number within its range"));
  CHECK(
      mentions(error_after(R"("capability":0)", R"("capability":4294967296)"), "not a whole number within its range"));
  std::string opening;
  std::string closing;
  for (int level = 0; level < 20'000; ++level) {
    opening += R"([{"kind":"once","operand":0,"blocks":[)";
    closing += "]}]";
  }
  CHECK(
      mentions(error_after(R"("body":)", R"("body":)" + opening + closing + R"(,"other":)"), "nested more than 1000"));
}

TEST_CASE("no label, name or path reaches the code or the linker") {
  const std::string odd = "-o é \"a' $(b) %s {0} @c\n#error ; ret void\n\\";
  const auto labelled = [](const std::string& text, Device device) {
    const auto function = [text](const Tensor& x) {
      const Label label(text);
      return sin(x);
    };
    return compile(function, {.device = device, .architecture = device == Device::cuda ? "sm_90" : "x86-64"});
  };
  const Tensor x = zeros({3});
  CHECK(labelled(odd, Device::cpu).dump("llvm", x) == labelled("plain", Device::cpu).dump("llvm", x));
  CHECK(labelled(odd, Device::cuda).dump("cuda", x) == labelled("plain", Device::cuda).dump("cuda", x));

  const ScratchFolder folder;
  labelled("plain", Device::cpu).save(folder / "plain", {}, x);
  fs::create_directory(folder / odd);
  const std::string before = fs::temp_directory_path();
  setenv("TMPDIR", (folder / odd).c_str(), 1);
  labelled(odd, Device::cpu).save(folder / odd / odd, {{odd}, {odd}}, x);
  setenv("TMPDIR", before.c_str(), 1);
  const exported::Contents contents = exported::read_file(folder / odd / odd);
  CHECK(contents.arguments.at(0).name == odd);
  CHECK(contents.image.schedule.launches.at(0).name.starts_with(odd));
  CHECK((contents.image.objects == exported::read_file(folder / "plain").image.objects));
}

TEST_CASE("K1: an export for a feature that the processor lacks is refused") {
  const ScratchFolder folder;
  save_scaling(folder / "a", 2, {.architecture = "x86-64-v3"});
  const Outcome outcome =
      shell(fmt::format("GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 '{}' '{}'", EXAMPLE, (folder / "a").string()));
  CHECK(!outcome.succeeded);
  CHECK(mentions(outcome.output, "compiled for x86-64-v3, and this processor lacks"));
  CHECK(mentions(outcome.output, "avx2"));

  exported::Contents contents = exported::read_file(folder / "a");
  contents.target.features = {"sse2", "avx10.9"};
  exported::write_file(folder / "a", contents);
  CHECK(mentions(refusal(folder / "a"), "this processor lacks avx10.9"));
}

// The file was saved by the first release, and must never be made again. It is the gradient of sum(weights * x^8), by
// three squarings in a loop, for x86-64 with the weights 1, 2 and 3 captured.
TEST_CASE("a file in format 1 still runs") {
  const std::vector<Array> results = ExportedProgram(FORMAT_1 ".wsx")({vector_of({1, 2, -1}), Tensor(3).array()});
  CHECK(results == std::vector{Array::scalar(516.0), vector_of({8, 2048, -24})});
}

// The first release saved these three too. This one solves shift * x + roll(x, 1) = b, `steps` times over.
TEST_CASE("a file in format 1 still solves, and reports a solve that fails") {
  const ExportedProgram program(FORMAT_1 "_solve.wsx");
  const auto run = [&](double shift) {
    return program({vector_of({13, 14}), Array::scalar(shift), Tensor(2).array()});
  };
  CHECK(relative_error(run(2).at(0), vector_of({1, 2})) < 1e-12);
  CHECK_THROWS_AS(run(1), SolveError);
}

// The largest eigenvalue of a'a, or else the sum of its elements.
TEST_CASE("a file in format 1 still branches, and calls libraries") {
  const ExportedProgram program(FORMAT_1 "_libraries.wsx");
  const Array a = ones({130, 128}).array();
  CHECK(program({a, Array::scalar(true)}).at(0).item() == doctest::Approx(130 * 128).epsilon(1e-12));
  CHECK(program({a, Array::scalar(false)}).at(0).item() == 130 * 128 * 128);
}

// It doubles three numbers. The stand-in driver cannot run a real cubin.
TEST_CASE("a file in format 1 for a GPU is still read") {
  const runtime::Image image = exported::read_file(FORMAT_1 "_cuda.wsx").image;
  CHECK(image.capability == 80);
  CHECK(image.gpu.kernels.at(0).lanes == 4);
  CHECK(image.objects.at(0).starts_with("\177ELF"));
}

TEST_CASE("the example runs an export, and loads no compiler") {
  const ScratchFolder folder;
  save_scaling(folder / "a", 2);
  const Outcome outcome = shell(fmt::format("LD_DEBUG=files '{}' '{}' x=7", EXAMPLE, (folder / "a").string()));
  CHECK(outcome.succeeded);
  CHECK(mentions(outcome.output, "result y: float64[3], sum 42"));
  CHECK(mentions(outcome.output, "libc.so"));
  for (const char* library : {"libLLVM", "libnvrtc", "libsleef"}) CHECK(!mentions(outcome.output, library));
}

// The library path is read when a process starts, so the next case runs this one in another.
TEST_CASE("on the stand-in GPU" * doctest::skip()) {
  const ScratchFolder folder;
  const Rollout rollout;
  const std::vector<Array> expected = arrays_of(compile(rollout.gradient())(rollout.fields, 2));
  compile(rollout.gradient(), {.device = Device::cuda}).save(folder / "a", {}, rollout.fields, 1);
  const ExportedProgram program(folder / "a");
  CHECK(program.target().architecture == "sm_90");
  const std::vector<Array> actual = program(rollout.arguments(2));
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(relative_error(actual.at(i), expected[i]) < 1e-12);

  save_scaling(folder / "b", 2, {.device = Device::cuda, .architecture = "sm_80"});
  CHECK(mentions(refusal(folder / "b"), "compiled for sm_80"));
}

TEST_CASE("a CUDA export runs on its own kind of card, and on no other") {
  const Outcome outcome =
      shell(fmt::format("LD_LIBRARY_PATH='{}' '{}' --no-skip --test-case='on the stand-in GPU'", STAND_INS, TESTS));
  CHECK_MESSAGE(outcome.succeeded, outcome.output);
  CHECK(mentions(outcome.output, " 1 passed"));
}

TEST_CASE("the GPU bundle passes right results and fails wrong ones") {
  const ScratchFolder folder;
  const std::string prefix = fmt::format("cd '{}' && LD_LIBRARY_PATH='{}'", folder.path().string(), STAND_INS);
  const auto run = [&](int capability) {
    return shell(fmt::format("{} STAND_IN_CAPABILITY={} '{}' report .", prefix, capability, RUNNER)).succeeded;
  };
  REQUIRE(shell(fmt::format("{} '{}' . sm_80 relaxation", prefix, PACKER)).succeeded);
  CHECK(run(86));
  CHECK(mentions(read_text(folder / "report"), "1 of 1 cases passed"));
  CHECK(!run(90));
  CHECK(mentions(read_text(folder / "report"), "this bundle is for sm_80"));

  std::string data = read_text(folder / "relaxation.data");
  data[data.size() - 4] ^= 1;
  write_text(folder / "relaxation.data", data);
  CHECK(!run(80));
  CHECK(mentions(read_text(folder / "report"), "0 of 1 cases passed"));
}

#ifndef __SANITIZE_ADDRESS__
TEST_CASE("the GPU bundle needs only glibc") {
  const std::string libraries = shell(fmt::format("ldd '{}'", RUNNER)).output;
  CHECK(mentions(libraries, "libc.so"));
  CHECK(occurrences(libraries, "=>") ==
        occurrences(libraries, "libc.so.6 =>") + occurrences(libraries, "libm.so.6 =>"));
}
#endif

}  // namespace
}  // namespace wholestep::testing
