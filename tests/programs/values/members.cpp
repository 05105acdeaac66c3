// Members of classes that specs reach by a path.
#include <memory>
#include <string>

// The compiler must store all that this could read.
void (*volatile unseen)(const void *, const void *) = [](const void *, const void *) {};

namespace app
{

struct Header {
    int id = 1;
    int shadowed = 2;
};

struct Route {
    std::string path = "/index";
};

struct Shared {
    int deep = 5;
};

struct Joined : virtual Shared {
    int own = 6;
};

struct Request : Header, Route {
    int shadowed = 3;
    std::unique_ptr<Route> owned = std::make_unique<Route>();
    std::shared_ptr<Header> shared = std::make_shared<Header>();
    const std::string &alias = path;
    Joined joined;

    __attribute__((noinline)) void serve() const
    {
        unseen(this, nullptr);
    }
};

__attribute__((noinline)) void handle(const Request &request, Route copy)
{
    unseen(&copy, &request);
}

} // namespace app

int main()
{
    app::Request request;

    app::handle(request, app::Route{"/copy"});
    request.serve();
}
