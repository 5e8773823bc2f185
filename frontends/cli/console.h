#pragma once

#include <string>
#include <string_view>

// Of the ranks of an MPI job only the lead is heard, except through `report_error`.

namespace wholestep::cli {

/// Writes to standard error. Failure is ignored: a run matters more than its commentary.
void tell(std::string_view text);

/// These mark each line of the message, so that any of them can be found in a log.
void warn(std::string_view message);
void report_error(std::string_view message);
/// What `report_error` writes.
[[nodiscard]] std::string error_text(std::string_view message);

/// Writes to standard output. Failure is an Error, since this may be all that was asked for.
void print(std::string_view text);

/// Such as "1.5 MiB".
[[nodiscard]] std::string format_bytes(double bytes);
/// Such as "0.25 s", "42 s", "3 min 05 s" or "2 h 30 min".
[[nodiscard]] std::string format_duration(double seconds);
/// Such as "1 thread" or "2 threads".
[[nodiscard]] std::string counted(long long count, std::string_view noun);

}  // namespace wholestep::cli
