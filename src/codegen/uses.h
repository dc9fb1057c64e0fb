#pragma once

#include <vector>

#include "codegen/ir.h"

namespace polyfuse::codegen {

inline bool is_builtin(const ir::Expr& expr) {
  return expr.op == ir::Op::Thread || expr.op == ir::Op::Block;
}

/// What some code of a kernel refers to. Compilers warn about anything else that is declared.
struct Uses {
  /// Of the kernel's body.
  explicit Uses(const ir::Kernel& kernel) : Uses(kernel, kernel.body) {}
  Uses(const ir::Kernel& kernel, const ir::Body& body);

  void add(const ir::Expr& expr);
  void add(const ir::Statement& statement);
  void add(const ir::Body& body);

  bool has_buffer(std::size_t buffer) const { return loaded[buffer] || stored[buffer]; }

  std::vector<bool> loaded, stored;  ///< By buffer.
  std::vector<bool> variables;
  /// Whether they occur other than as the whole value of a Let.
  bool thread = false;
  bool block = false;
};

}  // namespace polyfuse::codegen
