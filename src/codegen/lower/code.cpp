#include "codegen/lower/code.h"

#include <algorithm>
#include <limits>

#include "codegen/lower/build_ir.h"

namespace polyfuse::codegen {
namespace {

void add(std::vector<Access>& accesses, const std::vector<Access>& more) {
  for (const Access& access : more) {
    if (std::find(accesses.begin(), accesses.end(), access) == accesses.end()) accesses.push_back(access);
  }
}

bool share_bytes(const ir::Buffer& a, const ir::Buffer& b) {
  return a.memory == GpuMemory::Shared && b.memory == GpuMemory::Shared && a.offset < b.offset + b.bytes() &&
         b.offset < a.offset + a.bytes();
}

void wait(Code& code) {
  code.body.push_back({ir::Barrier{}});
  code.tail.clear();
  code.always_waits = true;
}

}  // namespace

Code plain_code(ir::Body body, const std::vector<Access>& accesses) {
  if (body.empty()) return {};
  return {std::move(body), accesses, accesses};
}

bool Barriers::race(const std::vector<Access>& earlier, const std::vector<Access>& later, int key) const {
  for (const Access& a : earlier) {
    for (const Access& b : later) {
      if (!a.is_write && !b.is_write) continue;
      const bool is_private = a.private_depth >= 0 && b.private_depth >= 0 && key >= a.private_depth;
      if (a.buffer == b.buffer ? !is_private : share_bytes(buffers_[a.buffer], buffers_[b.buffer]))
        return true;
    }
  }
  return false;
}

void Barriers::append(Code& code, Code more) const {
  if (race(code.tail, more.head, std::numeric_limits<int>::max())) wait(code);
  if (!code.always_waits) add(code.head, more.head);
  if (more.always_waits) code.tail.clear();
  add(code.tail, more.tail);
  code.always_waits = code.always_waits || more.always_waits;
  ir::append(code.body, std::move(more.body));
}

void Barriers::repeat(Code& code, int key) const {
  if (race(code.tail, code.head, key)) wait(code);
}

}  // namespace polyfuse::codegen
