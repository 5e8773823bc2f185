#pragma once

#include <functional>

#include <wholestep/control.h>

namespace wholestep {
namespace detail {

Leaves vmap(const Body& function, const Leaves& arguments, Location where);

}  // namespace detail

/// The function that applies f to each entry of the first axis of all its arguments, and stacks the results along a
/// new first axis. It is one computation on larger arrays, and not a loop. What f captures is shared by all entries.
template <class Function>
[[nodiscard]] auto vmap(Function function, Location where = {}) {
  return [=]<class... Arguments>(const Arguments&... arguments)
    requires detail::Takes<Function, Arguments...>
  {
    auto call = detail::on_all_leaves(function, arguments...);
    return call.result(detail::vmap(std::ref(call), call.leaves(), where));
  };
}

}  // namespace wholestep
