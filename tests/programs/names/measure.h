struct point {
    int x, y;
};

int measure(struct point at, const char *label);
