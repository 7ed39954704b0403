ALTER TABLE projects ADD COLUMN language_servers TEXT NOT NULL DEFAULT 'auto';
