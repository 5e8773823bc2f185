#pragma once

#include <source_location>
#include <string>
#include <string_view>

#include <wholestep/error.h>

namespace wholestep::ir {

/// A broken invariant of the compiler itself. A user's mistake never comes here.
[[noreturn]] inline void internal_error(std::string_view what,
                                        const std::source_location& where = std::source_location::current()) {
  throw Error("internal error in wholestep, at " + std::string(where.file_name()) + ":" + std::to_string(where.line()) +
              ": " + std::string(what));
}

inline void check(bool holds, std::string_view what,
                  const std::source_location& where = std::source_location::current()) {
  if (!holds) internal_error(what, where);
}

/// Makes one visitor of several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace wholestep::ir
