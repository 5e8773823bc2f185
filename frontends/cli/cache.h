#pragma once

namespace wholestep::cli {

void show_cache();
void empty_cache();

}  // namespace wholestep::cli
