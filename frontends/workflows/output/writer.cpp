#include "frontends/workflows/output/writer.h"

#include <fmt/core.h>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/common/ranks.h"

namespace wholestep::workflows {

void Writer::write_restart(const std::filesystem::path& file, const Restart& restart, const Setup& /*setup*/) const {
  workflows::write_restart(file, restart, io::Compression::none);
}

Tensors Writer::state_in(const Restart& restart, const std::string& file, const Setup& setup,
                         Simulation& /*simulation*/) const {
  Tensors state;
  for (const std::string& name : setup.model.state_names())
    state.push_back(read_part(restart.state, name, file, setup));
  return state;
}

void Writer::write_records(const Setup& setup, const Provenance& /*provenance*/, const std::function<Json()>& summary,
                           Reporter& reporter) const {
  if (setup.output.includes(Output::summary)) write_json(setup.output.path(Output::summary), summary());
  reporter.stage("artifacts", "wrote the results");
}

Tensor Writer::read_part(const std::map<std::string, io::LazyArray>& parts, const std::string& name,
                         const std::string& file, const Setup& setup) {
  if (!parts.contains(name)) throw InputError(fmt::format("{} lacks the field '{}'", file, name));
  return read_by_boxes(setup.sharding, parts.at(name));
}

}  // namespace wholestep::workflows
