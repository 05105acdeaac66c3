struct size {
    int width, height;
};

int area(struct size size)
{
    return size.width * size.height;
}
