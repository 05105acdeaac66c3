trait Shape {
    fn area(&self) -> u32;
}

struct Disc(u32);
struct Square<T>(T);

impl Disc {
    fn new() -> Disc {
        Disc(2)
    }
}

impl Shape for Disc {
    fn area(&self) -> u32 {
        3 * self.0 * self.0
    }
}

impl<T: Copy + Into<u32>> Shape for Square<T> {
    fn area(&self) -> u32 {
        self.0.into() * self.0.into()
    }
}

impl Shape for [u8; 2] {
    fn area(&self) -> u32 {
        (self[0] * self[1]).into()
    }
}

fn main() {
    let twice = |area: u32| 2 * area;
    let squares = Square(2u8).area() + Square(3u16).area();
    assert!(twice(Disc::new().area()) + squares + [1u8, 2].area() == 39);
}
