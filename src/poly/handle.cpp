#include "poly/handle.h"

#include <isl/aff.h>
#include <isl/ctx.h>
#include <isl/map.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/val.h>

#include <memory>
#include <string>

#include "poly/bits.h"
#include "poly/work.h"
#include "polyfuse/spec/error.h"
#include "polyfuse/spec/interrupt.h"

namespace polyfuse::poly {
namespace {

/// isl counts allocations and pivots; this many take a few seconds.
constexpr long kMaxOperations = 4'000'000;

isl_ctx* make_context() {
  isl_ctx* made = isl_ctx_alloc();
  isl_options_set_on_error(made, ISL_ON_ERROR_CONTINUE);
  isl_ctx_set_max_operations(made, raised(kMaxOperations));
  return made;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is part of a name.
#define POLYFUSE_ISL_TYPE(name)                 \
  isl_##name* detail::copy(isl_##name* value) { \
    return isl_##name##_copy(value);            \
  }                                             \
  void detail::release(isl_##name* value) {     \
    isl_##name##_free(value);                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
POLYFUSE_ISL_TYPE(aff)
POLYFUSE_ISL_TYPE(basic_set)
POLYFUSE_ISL_TYPE(basic_set_list)
POLYFUSE_ISL_TYPE(map)
POLYFUSE_ISL_TYPE(mat)
POLYFUSE_ISL_TYPE(point)
POLYFUSE_ISL_TYPE(set)
POLYFUSE_ISL_TYPE(val)

isl_ctx* context() {
  thread_local const std::unique_ptr<isl_ctx, decltype(&isl_ctx_free)> owned(make_context(), isl_ctx_free);
  return owned.get();
}

void begin_step() {
  throw_if_interrupted();
  isl_ctx_reset_operations(context());
  isl_ctx_set_max_operations(context(), raised(kMaxOperations));
  Allowance::check_and_watch_isl();
}

bool isl_was_stopped() {
  const isl_error error = isl_ctx_last_error(context());
  return error == isl_error_quota || error == isl_error_abort;
}

void isl_failed() {
  isl_ctx* ctx = context();
  const bool exhausted = isl_ctx_last_error(ctx) == isl_error_quota;
  const char* text = isl_ctx_last_error_msg(ctx);
  const std::string message = text == nullptr ? "no reason given" : text;
  isl_ctx_reset_error(ctx);
  // A spent allowance can surface as another error; it also makes any allocation fail.
  isl_val* probe = isl_val_zero(ctx);
  const bool spent = probe == nullptr;
  isl_val_free(probe);
  isl_ctx_reset_error(ctx);
  begin_step();  // This throws if isl was stopped for the time.
  if (exhausted || spent) out_of_work("its relations are too intricate for isl's allowance of work");
  throw InternalError("isl failed: " + message);
}

isl_val* to_val(Index value) {
  return isl_val_int_from_si(context(), value);
}

Index to_index(const Val& value) {
  if (isl_val_is_int(value.get()) != isl_bool_true)
    throw InternalError("isl gave a value that is no integer");
  if (isl_val_cmp_si(value.get(), kIndexLimit) > 0 || isl_val_cmp_si(value.get(), -kIndexLimit) < 0) {
    index_overflow();
  }
  return isl_val_get_num_si(value.get());
}

}  // namespace polyfuse::poly
