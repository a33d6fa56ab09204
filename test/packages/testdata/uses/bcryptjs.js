import bcrypt from 'bcryptjs';

export default async () => {
  return [
    bcrypt.hashSync('word', '$2b$04$abcdefghijklmnopqrstuu'),
    await bcrypt.compare('word', await bcrypt.hash('word', 4)),
  ];
};
