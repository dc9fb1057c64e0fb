#include "poly/shared_line.h"

namespace polyfuse::poly {

void SharedLine::destroy(Node* node) noexcept {
  for (Node* answer = node->answers; answer != nullptr;) {
    Node* const owned = std::exchange(answer, answer->next);
    if (--owned->owners == 0) destroy(owned);
  }
  node->~Node();
  Pool::give(node, sizeof(Node));
}

template <typename Work>
SharedLine SharedLine::answer(Question question, Keys keys, Work work) const {
  SharedLine result;
  for (Node* known = node_->answers; known != nullptr && result.node_ == nullptr; known = known->next) {
    if (known->keys == keys && known->question == question) result.node_ = known;
  }
  if (result.node_ == nullptr) {
    result = SharedLine(work());
    result.node_->question = question;
    result.node_->keys = keys;
    result.node_->next = std::exchange(node_->answers, result.node_);
  }
  ++result.node_->owners;
  return result;
}

Count SharedLine::count() const {
  return node_->count ? *node_->count : node_->count.emplace(node_->line.count());
}

SharedLine SharedLine::without(Keys dropped) const {
  return answer(Question::Without, dropped & node_->line.keys(),
                [&] { return node_->line.without(dropped); });
}

SharedLine SharedLine::visits() const {
  return answer(Question::Visits, 0, [&] { return node_->line.visits(); });
}

SharedLine SharedLine::first(Keys over) const {
  return answer(Question::First, over & node_->line.keys(), [&] { return node_->line.first(over); });
}

}  // namespace polyfuse::poly
