#include "poly/pool.h"

#include <utility>

namespace polyfuse::poly {

void* Pool::take_new(std::size_t bytes) {
  struct Sweeper {
    ~Sweeper() {
      for (Piece*& first : lists()) {
        while (first != nullptr) ::operator delete(std::exchange(first, first->next));
      }
    }
  };
  // Here and not beside the lists, so that using those needs no test of whether it has been made.
  thread_local const Sweeper sweeper;
  return ::operator new(bytes);
}

}  // namespace polyfuse::poly
