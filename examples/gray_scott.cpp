// A model of your own, with the restarts, histories, pictures, studies and MPI of those that are shipped: the
// Gray-Scott reaction, in which v feeds on u and grows spots.
// Usage: gray_scott [--resume | --overwrite] [table.key=value ...]

#include <wholestep/case.h>
#include <wholestep/wholestep.h>

#include <cstdio>

namespace {

constexpr const char* deck = R"toml(
[time]
dt = 1.0
steps = 5000

[fields.v]
function = { expr = "0.5*exp(-((x - 60)^2 + 2*(y - 70)^2)/40)" }

[output]
every = 250
plots = true
)toml";

ws::Tensor laplacian(const ws::Tensor& f) {
  return ws::roll(f, 1, 0) + ws::roll(f, -1, 0) + ws::roll(f, 1, 1) + ws::roll(f, -1, 1) - 4 * f;
}

ws::NamedTensors rates(const ws::NamedTensors& at) {
  const ws::Tensor reaction = at["u"] * ws::square(at["v"]);
  return {{"u", 0.16 * laplacian(at["u"]) - reaction + at["feed"] * (1 - at["u"])},
          {"v", 0.08 * laplacian(at["v"]) + reaction - (at["feed"] + at["kill"]) * at["v"]}};
}

ws::NamedTensors diagnostics(const ws::NamedTensors& at) { return {{"mean_v", ws::mean(at["v"])}}; }

ws::System gray_scott() {
  return {
      .title = "Gray-Scott",
      .domain = {{{"x", 128, 128.0}, {"y", 128, 128.0}}},
      .fields = {{.name = "u", .default_value = 1}, {.name = "v"}},
      .parameters = {{"feed", 0.035}, {"kill", 0.062}},
      .diagnostics = {{"mean_v"}},
      .equations = [](const ws::RunConstants&) { return ws::Equations{.rates = rates, .diagnostics = diagnostics}; }};
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> overrides(argv + 1, argv + argc);
  const bool resume = std::erase(overrides, "--resume") > 0;
  const bool overwrite = std::erase(overrides, "--overwrite") > 0;
  const ws::Case spots = ws::load(ws::Config::from_toml(deck, overrides), {.system = gray_scott()});
  const ws::RunResult result = ws::run(spots, {.case_name = "gray_scott", .overwrite = overwrite, .resume = resume});
  if (ws::ranks::index() > 0) return 0;
  for (const std::string& warning : result.warnings) std::fprintf(stderr, "warning: %s\n", warning.c_str());
  std::fputs(result.summary.c_str(), stdout);
} catch (const ws::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
