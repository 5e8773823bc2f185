#pragma once

// The public API. Names in wholestep::detail serve its templates and may change in any release.

#include <wholestep/array.h>
#include <wholestep/check_gradient.h>
#include <wholestep/compile.h>
#include <wholestep/control.h>
#include <wholestep/derivatives.h>
#include <wholestep/error.h>
#include <wholestep/integrate.h>
#include <wholestep/interrupt.h>
#include <wholestep/linalg.h>
#include <wholestep/machine.h>
#include <wholestep/ops.h>
#include <wholestep/optimise.h>
#include <wholestep/random.h>
#include <wholestep/ranks.h>
#include <wholestep/solve.h>
#include <wholestep/spectral.h>
#include <wholestep/stencil.h>
#include <wholestep/stiff.h>
#include <wholestep/stopwatch.h>
#include <wholestep/system.h>
#include <wholestep/tensor.h>
#include <wholestep/tree.h>
#include <wholestep/vmap.h>
