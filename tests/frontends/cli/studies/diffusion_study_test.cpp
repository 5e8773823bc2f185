#include <fmt/format.h>
#include <wholestep/ops.h>

#include "frontends/workflows/study/objective.h"
#include "frontends/workflows/study/quantities.h"
#include "frontends/workflows/study/sampling.h"
#include "tests/frontends/cli/workspace.h"

// The three example studies of diffusion, against DRBX's.

namespace wholestep::testing {
namespace {

using Arrays = std::map<std::string, Array>;

constexpr double tolerance = 1e-9;
const Arguments ridge{"D", "height", "centre", "width"};
const Arguments unknowns{"u_D", "u_height", "u_centre", "u_width"};

std::filesystem::path example(const std::string& study) {
  return std::filesystem::path(WHOLESTEP_EXAMPLES) / ("diffusion_" + study + ".toml");
}

std::optional<Arrays> reference_named(const std::string& name) {
  const auto file = shared_file("reference/lanes/" + name + ".npz");
  return file ? std::optional(io::read_npz(*file).arrays) : std::nullopt;
}

Array as_array(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }

Tensor row(const Tensor& matrix, std::int64_t index) { return reshape(slice(matrix, 0, index, index + 1), {-1}); }

/// Each entry to the tolerance, since some are far smaller than others.
void check_entries(const std::vector<double>& ours, const Array& expected, double limit = tolerance) {
  REQUIRE(ours.size() == expected.size());
  for (std::size_t i = 0; i < ours.size(); ++i) {
    CHECK_MESSAGE(relative_error(ours[i], expected.values<double>()[i]) < limit, "entry ", i);
  }
}

std::vector<double> entries(const Workspace& workspace, const std::string& file, const std::string& object,
                            const Arguments& names) {
  std::vector<double> values;
  for (const std::string& name : names) values.push_back(workspace.number(file, fmt::format("{}/{}", object, name)));
  return values;
}

/// Returns what the command printed.
std::string check_misfit(const Workspace& workspace, const Arguments& names, const Arguments& flags,
                         const Array& gradient) {
  const Arguments question{"--of", "misfit", "--wrt", fmt::format("{}", fmt::join(names, ","))};
  const Outcome outcome = workspace.study("grad", question + flags);
  check_entries(entries(workspace, "summary.json", "/gradient/derivatives", names), gradient);
  return outcome.out;
}

/// The last density, its variance or its profile, for any values of the ridge's numbers.
auto observer_of(const std::string& study, const Arguments& overrides, const Arguments& names) {
  const workflows::Setup setup = prepared(example(study), overrides);
  std::vector<workflows::Input> inputs;
  for (const std::string& name : ridge) inputs.push_back(workflows::Catalogue(setup).find(name, name).value());
  auto observables = workflows::joined(workflows::observables_of(setup.model), workflows::profiles_of(setup.model));
  std::erase_if(observables,
                [&](const workflows::Observable& each) { return std::ranges::count(names, each.name) == 0; });
  return [program = compile(workflows::Response(workflows::Rollout(setup, inputs, observables))),
          conditions = workflows::conditions_of(setup, inputs)](const Tensor& point) {
    return program(point, conditions).values;
  };
}

void check_field(const Tensor& ours, const Array& expected) {
  CHECK(relative_error(reshape(ours, expected.shape()).array(), expected) < tolerance);
}

TEST_CASE("the sensitivity example gives DRBX's gradient") {
  const auto reference = reference_named("ad_sensitivity");
  if (!reference) return;
  const Workspace workspace(read_text(example("sensitivity")));
  check_mentions(check_misfit(workspace, ridge, {}, reference->at("grad")), {"case_gradient.png"});
  CHECK(relative_error(workspace.summary_number("/gradient/value"), reference->at("loss").item()) < tolerance);

  const auto density = observer_of("sensitivity", {}, {"Nd"});
  const Tensor point = reference->at("p");
  const Tensor target = density(reference->at("p_target"));
  check_field(target, reference->at("target"));
  check_field(density(point), reference->at("final"));

  const auto loss = [&](const Tensor& at) { return mean(square(density(at) - target)).item() / 2; };
  const auto unit = [](int index) { return astype(arange(4) == index, DType::float64); };
  std::vector<double> sweep;
  for (const double diffusivity : reference->at("sweep_D").values<double>()) {
    sweep.push_back(loss(where(unit(0) > 0, diffusivity, point)));
  }
  check_entries(sweep, reference->at("sweep_loss"));
  const double step = reference->at("fd_step").item();
  std::vector<double> differences(ridge.size());
  for (int i = 0; i < std::ssize(ridge); ++i) {
    differences[i] = (loss(point + step * unit(i)) - loss(point - step * unit(i))) / (2 * step);
  }
  // Not entry by entry: rounding leaves the stored difference by D itself 1.2e-7 from the stored gradient.
  CHECK(relative_error(as_array(differences), reference->at("grad_fd")) < 1e-7);
}

TEST_CASE("a run that diffuses far gives DRBX's gradient") {
  const auto reference = reference_named("ad_strong");
  if (!reference) return;
  Arguments overrides{"mesh.nx=40", "mesh.ny=8", "time={ timestep = 4000, nout = 4 }"};
  for (std::size_t i = 0; i < ridge.size(); ++i) {
    overrides.push_back(fmt::format("ridge.{}={}", ridge[i], reference->at("p").values<double>()[i]));
    overrides.push_back(
        fmt::format("fit.target.Nd.twin.{}={}", ridge[i], reference->at("p_target").values<double>()[i]));
  }
  const Workspace workspace(read_text(example("sensitivity")));
  check_misfit(workspace, ridge, set(overrides) + Arguments{"--mode", "forward"}, reference->at("grad"));
  CHECK(relative_error(workspace.summary_number("/gradient/value"), reference->at("loss").item()) < tolerance);
  const auto density = observer_of("sensitivity", overrides, {"Nd"});
  check_field(density(reference->at("p")), reference->at("final"));
  check_field(density(reference->at("p_target")), reference->at("target"));
}

TEST_CASE("the uncertainty example gives DRBX's linear estimate, and its results for DRBX's samples") {
  const auto reference = reference_named("ad_uncertainty");
  if (!reference) return;
  const Workspace workspace(read_text(example("uncertainty")));
  workspace.study("uq");
  const auto check_number = [&](double ours, const std::string& name) {
    CHECK_MESSAGE(relative_error(ours, reference->at(name).item()) < tolerance, name);
  };
  check_number(workspace.number("uq.json", "/variance/value"), "Q");
  check_number(workspace.number("uq.json", "/variance/sigma_linear"), "Q_sigma_linear");
  check_entries(entries(workspace, "uq.json", "/variance/derivatives", ridge), reference->at("grad_Q"));
  check_field(as_array(workspace.numbers("uq.json", "/profile_Nd/value")), reference->at("profile"));
  check_field(as_array(workspace.numbers("uq.json", "/profile_Nd/sigma_linear")),
              reference->at("profile_sigma_linear"));

  const auto observe = observer_of("uncertainty", {}, {"variance", "profile_Nd"});
  std::vector<std::vector<double>> samples(1 + reference->at("profile").size());
  for (std::int64_t i = 0; i < reference->at("samples").shape()[0]; ++i) {
    const Array values = observe(row(reference->at("samples"), i)).array();
    for (std::size_t j = 0; j < samples.size(); ++j) samples[j].push_back(values.values<double>()[j]);
  }
  check_entries(samples.front(), reference->at("Q_samples"));
  check_number(workflows::estimate_from(samples.front()).mean, "Q_mean_mc");
  check_number(workflows::estimate_from(samples.front()).sigma, "Q_sigma_mc");
  std::vector<double> means;
  std::vector<double> sigmas;
  for (const std::vector<double>& at_one_point : std::span(samples).subspan(1)) {
    means.push_back(workflows::estimate_from(at_one_point).mean);
    sigmas.push_back(workflows::estimate_from(at_one_point).sigma);
  }
  check_field(as_array(means), reference->at("profile_mean_mc"));
  check_field(as_array(sigmas), reference->at("profile_sigma_mc"));
}

TEST_CASE("the inverse design takes DRBX's path with Adam") {
  const Workspace workspace(read_text(example("inverse_design")));
  workspace.study("fit");
  const std::vector<double> losses = workspace.numbers("fit.json", "/loss");
  REQUIRE(losses.size() == 56);
  CHECK(fmt::format("{:.3e} {:.3e}", losses.front(), losses.back()) == "2.945e-03 5.516e-05");

  const auto reference = reference_named("ad_inverse_design");
  if (!reference) return;
  check_entries({losses.begin(), losses.end() - 1}, reference->at("loss_history"));
  CHECK(relative_error(losses.back(), reference->at("final_loss").item()) < tolerance);
  check_entries(entries(workspace, "fit.json", "/parameters", unknowns), row(reference->at("u_history"), 55).array());
  check_entries(entries(workspace, "fit.json", "/derived", ridge), reference->at("p_final"));
  check_misfit(workspace, unknowns, {}, reference->at("grad_u_start"));
}

TEST_CASE("the inverse design recovers all four numbers by least squares") {
  const Workspace workspace(read_text(example("inverse_design")));
  workspace.study("fit", set({"fit.method=lm"}));
  check_entries(entries(workspace, "fit.json", "/derived", ridge), as_array({0.46, 0.20, 0.60, 0.10}), 1e-4);
}

TEST_CASE("a study may begin from a restart file, and keeps what a run's summary says of its frames") {
  const Workspace workspace(read_text(example("sensitivity")));
  const Arguments question{"--of", "loss", "--wrt", "D,height"};
  workspace.run();
  const double mean_density = workspace.summary_number("/variable_summaries/Nd/mean");
  workspace.study("grad", question);
  CHECK(workspace.summary_number("/variable_summaries/Nd/mean") == mean_density);

  workspace.study("grad", question + set({"time.nout=16"}) + Arguments{"--overwrite"});
  CHECK(read_text(workspace.output("summary.json")).find("variable_summaries") == std::string::npos);
  const double whole = workspace.summary_number("/gradient/value");
  workspace.study("grad", question + set({"restart.input=output/case_restart.npz"}) + Arguments{"--overwrite"});
  CHECK(relative_error(workspace.summary_number("/gradient/value"), whole) < 1e-13);
  CHECK(workspace.summary_number("/steps") == 16);
  CHECK(workspace.summary_number("/gradient/derivatives/height") == 0);
}

TEST_CASE("a deck of DRBX's gives its gradients by the diffusivity and the initial density") {
  const auto reference = reference_named("diffusion_basic");
  if (!reference) return;
  const Workspace workspace(read_text(shared_file("reference/lanes/diffusion_basic.toml").value()));
  workspace.study("grad", {"--of", "loss", "--wrt", "anomalous_D,Nd"});
  const Arrays ours = io::read_npz(workspace.output("gradient.npz")).arrays;
  for (const auto& [name, theirs] :
       {std::pair{"value", "loss"}, {"d_anomalous_D", "grad_D"}, {"d_Nd", "grad_initial"}}) {
    const Array& expected = reference->at(theirs);
    CHECK_MESSAGE(relative_error(reshape(ours.at(name), expected.shape()).array(), expected) < 1e-10,
                  std::string(name));
  }
}

}  // namespace
}  // namespace wholestep::testing
