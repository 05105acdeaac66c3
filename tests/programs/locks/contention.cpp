/* A planted holder among C++'s locks, with an idle worker beside it. */
#include <condition_variable>
#include <fstream>
#include <future>
#include <memory>
#include <shared_mutex>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace store
{

std::shared_mutex index_lock;

struct Account {
    std::mutex lock;
};

/* The address matters, since a thread also sleeps on a futex while it waits for the recorder. */
template <typename Lock>
void keep_waiting(const Lock &lock)
{
    uintptr_t futex = 0;

    for (long call = -1; call != SYS_futex || futex - (uintptr_t)&lock >= sizeof lock; usleep(500))
        std::ifstream("/proc/self/task/" + std::to_string(getpid()) + "/syscall") >> call >>
            std::hex >> futex;
    usleep(150000);
}

void audit(Account &account, std::promise<void> &started)
{
    std::shared_lock index(index_lock);
    {
        std::lock_guard guard(account.lock);

        started.set_value();
        keep_waiting(account.lock);
    }
    keep_waiting(index_lock);
}

void deposit(Account &account)
{
    std::lock_guard guard(account.lock);
}

void reindex()
{
    std::unique_lock index(index_lock);
}

} // namespace store

int main()
{
    auto account = std::make_unique<store::Account>();
    std::promise<void> started, finished;
    std::thread idler([&] { finished.get_future().wait(); });
    std::thread auditor([&] { store::audit(*account, started); });

    started.get_future().wait();
    store::deposit(*account);
    store::reindex();
    finished.set_value();
    auditor.join();
    idler.join();
}
